package plays

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"muster/cluster"
)

// A roll is an observation with hosts, members and objects joined.
type roll struct {
	obs      *cluster.Observation
	identity cluster.Identity
	// members is empty if no etcd gave a list.
	members []*member
	// confirmed is set if the list came through a quorum.
	confirmed bool
	leader    cluster.MemberID
	alarms    []cluster.Alarm

	// holders have this cluster's data; outsiders have another's.
	holders, outsiders []*cluster.Host
	// contested is set if the outsiders have as good a claim to be the cluster.
	contested bool
}

type member struct {
	cluster.Member
	// host is nil if no host of the inventory could be tied to the member.
	host   *cluster.Host
	health cluster.Health
	// heard and silent are the healthy members' view. Both are false if they
	// gave none.
	heard, silent bool
}

func callRoll(obs *cluster.Observation) *roll {
	r := &roll{obs: obs}
	found := camps(obs)
	if len(found) == 0 {
		return r
	}
	witness := found[0].witness
	r.holders = found[0].hosts
	for _, other := range found[1:] {
		r.outsiders = append(r.outsiders, other.hosts...)
		r.contested = r.contested || other.size() >= found[0].size()
	}
	r.identity = identityOf(witness)
	r.confirmed = witness.Etcd.Linearizable
	r.leader = witness.Etcd.Status.Leader
	r.alarms = witness.Etcd.Status.Alarms
	for _, m := range witness.Etcd.Members {
		r.members = append(r.members, &member{Member: m})
	}
	slices.SortFunc(r.members, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.PeerURL(), b.PeerURL()), cmp.Compare(a.ID, b.ID))
	})
	r.seatMembers()
	for _, m := range r.members {
		r.listenFor(m)
		m.health = r.healthOf(m)
	}
	return r
}

// seatMembers ties each member to a host, by the strongest evidence first.
func (r *roll) seatMembers() {
	silent := func(h *cluster.Host) bool { return !r.holds(h) || !answers(h) }
	for _, fits := range []func(*member, *cluster.Host) bool{
		func(m *member, h *cluster.Host) bool { return r.holds(h) && h.Etcd.Status.MemberID == m.ID },
		func(m *member, h *cluster.Host) bool {
			return silent(h) && m.at(h.K0s.PeerAddress, h.K0s.ConfiguredPeerAddress, h.Pod.PeerAddress, h.PrivateAddress, h.Address)
		},
		func(m *member, h *cluster.Host) bool {
			return silent(h) && m.at(h.Addresses...) && !m.at(h.K0s.FloatingAddresses...)
		},
		// A stopped host whose address has drifted must not pass for a removed one.
		func(m *member, h *cluster.Host) bool { return r.holds(h) && !answers(h) && m.Name == nextName(h) },
	} {
		for _, m := range r.members {
			for i := range r.obs.Hosts {
				if h := &r.obs.Hosts[i]; m.host == nil && r.memberOn(h) == nil && fits(m, h) {
					m.host = h
				}
			}
		}
	}
}

// at reports whether the member's peer address is one of the given ones.
func (m *member) at(addresses ...string) bool {
	own := m.PeerAddress()
	return slices.ContainsFunc(addresses, func(a string) bool { return sameAddress(own, a) })
}

func sameAddress(a, b string) bool {
	x, errX := netip.ParseAddr(a)
	y, errY := netip.ParseAddr(b)
	if errX == nil && errY == nil {
		return x.Unmap() == y.Unmap()
	}
	return a != "" && strings.EqualFold(a, b)
}

func (r *roll) listenFor(m *member) {
	// An open port proves nothing where another cluster's etcd may be behind it.
	impostor := m.host != nil && slices.Contains(r.outsiders, m.host)
	asked := false
	for _, h := range r.holders {
		for _, peer := range h.Etcd.Peers {
			if h.Etcd.Linearizable && peer.ID == m.ID {
				asked = true
				m.heard = m.heard || !impostor && (peer.Connected || peer.PortOpen)
			}
		}
	}
	m.silent = asked && !m.heard
}

func (r *roll) healthOf(m *member) cluster.Health {
	switch {
	case r.corrupt(m) || !m.Started() || r.dispossessed(m):
		return cluster.Unhealthy
	case !r.holds(m.host):
		if m.silent {
			return cluster.Unhealthy
		}
		return cluster.HealthUnknown
	case m.host.Etcd.Linearizable && m.host.Etcd.Status.MemberID == m.ID && !m.Learner:
		return cluster.Healthy
	case m.host.Etcd.Running && m.host.Etcd.Access == cluster.AccessNone, m.Learner && answers(m.host):
		return cluster.HealthUnknown
	}
	return cluster.Unhealthy
}

func (r *roll) corrupt(m *member) bool {
	return slices.Contains(r.alarms, cluster.Alarm{Kind: cluster.AlarmCorrupt, Member: m.ID})
}

// dispossessed reports whether the member's host was seen to have lost its
// data, and no peer hears the member elsewhere.
func (r *roll) dispossessed(m *member) bool {
	return m.host != nil && m.host.Failure == nil && !r.holds(m.host) && !m.heard
}

func (r *roll) holds(h *cluster.Host) bool { return slices.Contains(r.holders, h) }

func (r *roll) member(id cluster.MemberID) *member {
	return r.first(func(m *member) bool { return m.ID == id })
}

func (r *roll) memberOn(h *cluster.Host) *member {
	return r.first(func(m *member) bool { return h != nil && m.host == h })
}

func (r *roll) first(fits func(*member) bool) *member {
	if i := slices.IndexFunc(r.members, fits); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r *roll) tally() cluster.Tally {
	var t cluster.Tally
	for _, m := range r.members {
		if !m.Learner {
			t.Voters++
		}
		if m.health == cluster.Healthy {
			t.Healthy++
		}
	}
	return t
}

// helper picks the healthy voter that acts for the cluster in target's stead.
// It ignores who leads, so that the same state gives the same plan.
func (r *roll) helper(target cluster.MemberID) *member {
	fit := func(m *member) bool { return m.ID != target && m.health == cluster.Healthy }
	staying := func(m *member) bool { return fit(m) && !r.leaveAsked(m) }
	return cmp.Or(
		r.first(func(m *member) bool { return staying(m) && m.host.ID == r.obs.Objects.From }),
		r.first(staying), r.first(fit))
}

// etcdDown lists the hosts that have this cluster's data and run no etcd,
// leaving out those that are known to be no voter.
func (r *roll) etcdDown() []*cluster.Host {
	var down []*cluster.Host
	for i := range r.obs.Hosts {
		h := &r.obs.Hosts[i]
		m := r.memberOn(h)
		if r.holds(h) && !h.Etcd.Running && (len(r.members) == 0 || m != nil && m.Started() && !m.Learner) {
			down = append(down, h)
		}
	}
	return down
}

// expelled reports whether h has this cluster's data, though a quorum says
// that no member lives there.
func (r *roll) expelled(h *cluster.Host) bool {
	return r.confirmed && r.holds(h) && r.memberOn(h) == nil
}

// leftOut reports whether h is set up as a k0s controller, though a quorum says
// that no member lives there.
func (r *roll) leftOut(h *cluster.Host) bool {
	return r.confirmed && h.Service.Init != "" && r.memberOn(h) == nil
}

// nextName is the name that the host's etcd would take if it started now.
func nextName(h *cluster.Host) string { return cmp.Or(h.K0s.MemberName, h.Pod.MemberName, h.Hostname) }
