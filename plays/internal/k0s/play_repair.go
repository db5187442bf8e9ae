package k0s

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

func init() { part.AddPlay(plan.Repair, planRepair) }

// planRepair cures every finding that has one known safe cure.
func planRepair(p *engine.Planner) {
	repairInOrder(p)
	etcd.NoteWhatRepairLeaves(p, nil, objects.LeavePending)
}

// repairInOrder deletes a duplicate's spec.leave before a start can set it off,
// brings voters back before any leaves, and restarts none until no leave is pending.
func repairInOrder(p *engine.Planner) {
	objects.DeleteStray(p)
	if p.QuorumLost() {
		starter.Plan(p)
		p.Note("The rest can only be seen once there is quorum: run repair again then.")
		return
	}
	// A start would cancel the leave and hide the fault.
	starter.StartTogether(p, slices.DeleteFunc(p.EtcdDown(), func(h *cluster.Host) bool {
		m := p.MemberOn(h)
		return m != nil && p.AskedToLeave(m)
	}))
	leave.Remover.Repair(p, corruptedRemoval)
	for _, h := range p.Controllers() {
		if leave.RunsThoughRemoved(p.State, h) {
			p.Try(plan.Step{
				Action: etcd.ActionStop, Host: h.ID, Finding: leave.RemovedMemberRunning,
				Reason: "its member was removed, and k0s still runs there or would at the next boot",
			})
		}
	}
	objects.RestartControllers(p)
}

func corruptedRemoval(s *engine.State, m *view.Member) plan.Code {
	if objects.Code(s, m) == objects.CorruptedRemoval {
		return objects.CorruptedRemoval
	}
	return ""
}
