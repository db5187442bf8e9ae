package plays

import (
	"slices"

	"muster/cluster"
)

// Standing is who belongs to a cluster, and who says so.
type Standing struct {
	Identity cluster.Identity
	// Witnesses are the hosts whose linearizable list is Identity's.
	Witnesses []cluster.HostID
	// Seats are the hosts that were read and stand for a voter. A lock must be
	// held on Quorum of them, so that any two runs meet on one.
	Seats  []cluster.HostID
	Quorum int
	// Absent are the members that were not found healthy. What the witnesses
	// hear of them belongs in the observation.
	Absent []cluster.Member
	// Disputed is set if two sources list different members, as they briefly do
	// while the membership changes.
	Disputed bool
	// Strangers are the members whose data lies on silent hosts, and that an etcd
	// with quorum does not list, by the host of that etcd. Whether it has removed
	// them belongs in the observation: if not, they are of another cluster.
	Strangers map[cluster.HostID][]cluster.MemberID
	// Troubled are the OpenShift nodes whose machine config needs a closer look,
	// each with its host if muster reached that.
	Troubled []TroubledNode
}

// TroubledNode is an entry of [Standing.Troubled].
type TroubledNode struct {
	Node cluster.Node
	Host cluster.HostID
}

// StandingOf reads the membership from an observation.
func StandingOf(obs *cluster.Observation) Standing {
	r := callRoll(obs)
	s := Standing{Identity: r.identity, Troubled: r.troubled(), Strangers: r.strangers()}
	s.Seats, s.Quorum = r.lockHosts()
	s.Disputed = r.disputedList() != "" || slices.ContainsFunc(r.outsiders, r.sharesCA)
	for _, m := range r.members {
		if m.health != cluster.Healthy {
			s.Absent = append(s.Absent, m.Member)
		}
	}
	for _, h := range r.controllers() {
		if m := r.memberOn(h); m != nil && m.health == cluster.Healthy {
			s.Witnesses = append(s.Witnesses, h.ID)
		}
	}
	return s
}

// lockHosts gives [Standing.Seats] and [Standing.Quorum]. Without a member list,
// every listed controller is taken for a voter.
func (r *roll) lockHosts() (hosts []cluster.HostID, needed int) {
	for _, h := range r.controllers() {
		m := r.memberOn(h)
		if r.holds(h) && (len(r.members) == 0 || m != nil && !m.Learner) || r.contested && slices.Contains(r.outsiders, h) {
			hosts = append(hosts, h.ID)
		}
	}
	t := r.tally()
	if t.Voters == 0 {
		t.Voters = len(r.controllers())
	}
	return hosts, t.Quorum()
}

func (r *roll) sharesCA(h *cluster.Host) bool {
	return slices.ContainsFunc(r.holders, func(holder *cluster.Host) bool { return shareCA(holder, h) })
}

func (r *roll) strangers() (strangers map[cluster.HostID][]cluster.MemberID) {
	for _, g := range r.groups {
		for i := 0; g.witness.Etcd.Linearizable && i < len(r.obs.Hosts); i++ {
			h := &r.obs.Hosts[i]
			if h.Etcd.StoredID == 0 || !shareCA(g.witness, h) || slices.Contains(identityOf(g.witness).IDs(), h.Etcd.StoredID) {
				continue
			}
			if strangers == nil {
				strangers = map[cluster.HostID][]cluster.MemberID{}
			}
			strangers[g.witness.ID] = append(strangers[g.witness.ID], h.Etcd.StoredID)
		}
	}
	return strangers
}
