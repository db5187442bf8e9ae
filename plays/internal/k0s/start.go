package k0s

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

var starter = etcd.Starter{
	Program:   "k0s",
	Service:   op.K0sService,
	Guard:     mayStart,
	IsUp:      func(h *cluster.Host) bool { return h.K0s.Version != "" },
	Project:   projectOwnObject,
	Note:      noteLeaves,
	AfterLoss: "run `muster audit`, which gives the command to recover",
	Takes:     startTakes,
}

func mayStart(s *engine.State, h *cluster.Host) plan.Decision {
	// With quorum, an upgrade may have stopped this host itself. Without, it is stuck anyway.
	if d := noUpgradeUnderWay(s); s.Confirmed && !d.Goes() {
		return d
	}
	return nextStartIsValid(s, h)
}

// noteLeaves lists what starting these hosts does to pending leaves.
func noteLeaves(p *engine.Planner, started []cluster.HostID) {
	if !p.APIAnswered() {
		p.Note(leavesUnknown)
	}
	for _, o := range pendingLeaves(p.State) {
		m := p.Member(o.MemberID)
		if m.Host != nil && slices.Contains(started, m.Host.ID) && o.Name == m.ObjectName() {
			p.Note("Starting %s cancels its pending leave.", m)
		} else {
			p.Note("Object %s asks %s to leave; k0s may carry that out once the voters are back.", o.Name, m)
		}
	}
}

const leavesUnknown = "The EtcdMember objects cannot be read now. If you had asked a member to leave, audit afterwards: " +
	"a start cancels that member's own leave, and may carry out another's."
