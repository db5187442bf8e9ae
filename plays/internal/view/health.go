package view

import (
	"slices"

	"muster/cluster"
)

// checkConnections sets Connected and Silent, from what the healthy members report of their connections to m.
func (v *View) checkConnections(m *Member) {
	// Another cluster's etcd may listen on the member's port. If it has our CA, peers even connect to it as that member.
	foreign := v.IsForeign(m.Host)
	portMisleads := foreign && m.Host.Etcd.Running
	trafficMisleads := portMisleads && v.SharesCA(m.Host)
	leaderMisses := v.leaderIsNotConnectedTo(m)
	asked := false
	for _, h := range v.DataHosts {
		for _, peer := range h.Etcd.Peers {
			if h.Etcd.Linearizable && peer.ID == m.ID {
				asked = true
				connected := peer.Connected && (!peer.Idle || !leaderMisses)
				m.Connected = m.Connected || peer.PortOpen && !portMisleads || connected && !trafficMisleads
			}
		}
	}
	m.Silent = asked && !m.Connected
	if foreign && m.Connected {
		// The host only has the same private address, at another site.
		m.Host = nil
	}
}

// leaderIsNotConnectedTo tells a dead connection from a quiet one. Two followers
// have nothing to say to each other, but a live member answers every heartbeat.
func (v *View) leaderIsNotConnectedTo(m *Member) bool {
	return slices.ContainsFunc(v.DataHosts, func(h *cluster.Host) bool {
		leads := h.Etcd.Linearizable && h.Etcd.Status.Leader == h.Etcd.Status.MemberID
		return leads && slices.ContainsFunc(h.Etcd.Peers, func(p cluster.Peer) bool { return p.ID == m.ID && (!p.Connected || p.Idle) })
	})
}

func (v *View) healthOf(m *Member) cluster.Health {
	switch {
	case v.IsCorrupt(m) || !m.Started() || v.LostData(m) || v.AwaitsMount(m.Host) && !m.Connected:
		return cluster.Unhealthy
	case !v.HasData(m.Host) && m.Silent:
		return cluster.Unhealthy
	case !v.HasData(m.Host):
		return cluster.HealthUnknown
	case m.Host.Etcd.Linearizable && m.Host.Etcd.Status.MemberID == m.ID && !m.Learner:
		return cluster.Healthy
	case CannotBeAsked(m.Host), m.Learner && Answers(m.Host):
		return cluster.HealthUnknown
	}
	return cluster.Unhealthy
}

// CannotBeAsked reports whether etcd runs on h, and muster has no way to it.
func CannotBeAsked(h *cluster.Host) bool {
	return h.Etcd.Running && h.Etcd.Access == cluster.AccessNone
}

// IsCorrupt reports whether etcd has raised CORRUPT for the member.
func (v *View) IsCorrupt(m *Member) bool {
	return slices.Contains(v.Alarms, cluster.Alarm{Kind: cluster.AlarmCorrupt, Member: m.ID})
}

// LostData reports whether the member's host was seen not to have its data, and
// no peer is connected to the member elsewhere.
func (v *View) LostData(m *Member) bool {
	return WasRead(m.Host) && !v.HasData(m.Host) && !m.Connected && !v.AwaitsMount(m.Host)
}

// Tally counts the voters, and the healthy ones among them.
func (v *View) Tally() cluster.Tally {
	var t cluster.Tally
	for _, m := range v.Members {
		if !m.Learner {
			t.Voters++
		}
		if m.IsHealthy() {
			t.Healthy++
		}
	}
	return t
}

// MarginKnown reports whether the health of every voter is known.
func (v *View) MarginKnown() bool {
	return v.First(func(m *Member) bool { return !m.Learner && m.Health == cluster.HealthUnknown }) == nil
}

// QuorumLost needs evidence: a member that reports no leader, or too many members that were seen to fail. A host that muster
// cannot reach or ask is not evidence.
func (v *View) QuorumLost() bool {
	if v.Confirmed || v.Contested {
		return false
	}
	failing := 0
	for _, h := range v.DataHosts {
		if Answers(h) && h.Etcd.Status.Leader == 0 {
			return true
		}
		if !CannotBeAsked(h) {
			failing++
		}
	}
	if len(v.Members) == 0 && failing < len(v.DataHosts) {
		// The stopped hosts may have been removed, and those that run be the whole cluster.
		return false
	}
	voters := v.likelyVoters()
	return failing > 0 && !cluster.Tally{Voters: voters, Healthy: voters - failing}.HasQuorum()
}

// likelyVoters takes every listed controller for a voter, where there is no member list.
func (v *View) likelyVoters() int {
	if voters := v.Tally().Voters; voters > 0 {
		return voters
	}
	return len(v.Controllers())
}

// EtcdDown lists the hosts that have this cluster's data and run no etcd,
// leaving out those that are known to be no voter.
func (v *View) EtcdDown() []*cluster.Host {
	var down []*cluster.Host
	for i := range v.Obs.Hosts {
		h := &v.Obs.Hosts[i]
		if h.Etcd.Running || !v.HasData(h) {
			continue
		}
		if m := v.MemberOn(h); len(v.Members) == 0 || m != nil && m.Started() && !m.Learner {
			down = append(down, h)
		}
	}
	return down
}

// LockHosts lists the voters' hosts that could be read. It also says how many of them a run must lock, so that any two runs
// compete for at least one lock.
func (v *View) LockHosts() (hosts []cluster.HostID, needed int) {
	for _, h := range v.Controllers() {
		m := v.MemberOn(h)
		mayVote := len(v.Members) == 0 || m != nil && !m.Learner
		if slices.Contains(v.OwnHosts(), h) && mayVote || v.Contested && v.IsForeign(h) {
			hosts = append(hosts, h.ID)
		}
	}
	voters := v.likelyVoters()
	for _, h := range v.Controllers() {
		// A spare machine has no vote, and takes no lock. It must not keep the only controller from being started again.
		if len(v.Members) == 0 && len(hosts) > 0 && WasRead(h) && h.Distribution == cluster.NoDistribution {
			voters--
		}
	}
	return hosts, cluster.Tally{Voters: voters}.Quorum()
}
