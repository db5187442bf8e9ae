package kubeadm

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

func init() { part.AddPlay(plan.Repair, planRepair) }

func planRepair(p *engine.Planner) {
	remover.Repair(p, nil)
	etcd.NoteWhatRepairLeaves(p, func(f *engine.Found) bool { return f.Severity == plan.Critical })
}
