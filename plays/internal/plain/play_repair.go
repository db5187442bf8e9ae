package plain

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

func init() { part.AddPlay(plan.Repair, planRepair) }

func planRepair(p *engine.Planner) {
	if p.QuorumLost() {
		starter.Plan(p)
		p.Note("The rest can only be seen once there is quorum: run repair again then.")
		return
	}
	starter.StartTogether(p, p.EtcdDown())
	remover.Repair(p, nil)
	etcd.NoteWhatRepairLeaves(p, func(f *engine.Found) bool { return f.Severity == plan.Critical })
}
