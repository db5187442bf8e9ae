package k0s

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

var starter = etcd.Starter{
	Program: "k0s",
	Service: op.K0sService,
	Guard:   mayStart,
	IsUp:    func(h *cluster.Host) bool { return h.K0s.Version != "" },
	Project: objects.ProjectOwn,
	Note:    noteStarts,
	Takes:   controller.StartTakes,
}

func mayStart(s *engine.State, h *cluster.Host) plan.Decision {
	// While the cluster has quorum, an upgrade may have stopped this host on purpose. Without quorum, the upgrade is stuck anyway.
	if d := etcd.NoUpgradeUnderWay(s); s.Confirmed && !d.Goes() {
		return d
	}
	return controller.MayComeUp(s, h)
}

// noteStarts lists what starting these hosts does to them, and to pending leaves.
func noteStarts(p *engine.Planner, started []cluster.HostID) {
	for _, id := range started {
		noteStart(p, p.Host(id))
	}
	if !p.APIAnswered() && p.Only() == nil {
		p.Note(leavesUnknown)
	}
	for _, o := range objects.PendingLeaves(p.State) {
		m := p.Member(o.MemberID)
		if m.Host != nil && slices.Contains(started, m.Host.ID) && o.Name == m.ObjectName() {
			p.Note("Starting %s cancels its pending leave.", m)
		} else {
			p.Note("Object %s asks %s to leave; k0s may carry that out once the voters are back.", o.Name, m)
		}
	}
}

// noteStart warns of what restart would refuse: another name, address or version.
// A start only warns, since a member that is down already has less to lose.
func noteStart(p *engine.Planner, h *cluster.Host) {
	if m := p.MemberOn(h); m != nil && !controller.KeepsNameAndAddress(m).Goes() {
		p.Note("WARNING: %s will not start as it last ran: %s.", view.NameOf(h), controller.KeepsNameAndAddress(m).Refusal.Message)
	}
	runsIt := func(peer *cluster.Host) bool { return peer.K0s.Version == h.K0s.DiskVersion }
	runsAnother := func(peer *cluster.Host) bool { return peer.K0s.Version != "" && !runsIt(peer) }
	switch k := h.K0s; {
	case k.LastVersion != "" && controller.VersionOf(k.LastVersion) != controller.VersionOf(k.DiskVersion):
		p.Note("The k0s that starts on %s is %s. It last ran %s.", view.NameOf(h), k.DiskVersion, k.LastVersion)
	case k.LastVersion == "" && (!slices.ContainsFunc(p.DataHosts, runsIt) || slices.ContainsFunc(p.DataHosts, runsAnother)):
		p.Note("The k0s that starts is %s. Which version last ran there could not be read.", k.DiskVersion)
	}
}

const leavesUnknown = "The EtcdMember objects cannot be read now. If you had asked a member to leave, audit afterwards: " +
	"a start cancels that member's own leave, and may carry out another's."
