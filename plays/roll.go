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
	// obs has each machine once. listed has every entry of the inventory, and
	// aliases leads from a machine's later entries to its first.
	obs      *cluster.Observation
	listed   []cluster.Host
	aliases  map[cluster.HostID]cluster.HostID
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
	// There are then no members, since neither side's list can be relied on.
	contested bool
	groups    []hostGroup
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
	r := &roll{listed: obs.Hosts}
	r.obs, r.aliases = withoutAliases(obs)
	r.groups, r.contested = groupHosts(r.obs)
	if len(r.groups) == 0 {
		return r
	}
	witness := r.groups[0].witness
	r.holders = r.groups[0].hosts
	for _, other := range r.groups[1:] {
		r.outsiders = append(r.outsiders, other.hosts...)
	}
	if r.contested {
		r.identity.CA = witness.Etcd.CA
		return r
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
// What a host says of itself goes before what the inventory says of it.
//
// Say that 192.0.2.1 is out of reach, and that the same machine answers under an
// alias, with its etcd stopped. The inventory's address would tie the member to
// the entry that said nothing, and the alias would pass for a removed host.
func (r *roll) seatMembers() {
	// A host whose data belongs to one member is the home of no other that has ever run.
	open := func(m *member, h *cluster.Host) bool {
		return !r.holds(h) || !answers(h) && (ownID(h) == 0 || !m.Started())
	}
	byOwnAddress := func(m *member, h *cluster.Host) bool {
		return open(m, h) && m.at(h.K0s.PeerAddress, h.K0s.ConfiguredPeerAddress, h.Pod.PeerAddress)
	}
	byInterface := func(m *member, h *cluster.Host) bool {
		return open(m, h) && m.at(h.Addresses...) && !m.at(h.K0s.FloatingAddresses...)
	}
	byInventory := func(m *member, h *cluster.Host) bool { return open(m, h) && m.at(h.PrivateAddress, h.Address) }
	for _, fits := range []func(*member, *cluster.Host) bool{
		func(m *member, h *cluster.Host) bool { return r.holds(h) && h.Etcd.Status.MemberID == m.ID },
		func(m *member, h *cluster.Host) bool {
			return r.holds(h) && ownID(h) == m.ID && (h.Etcd.Running || byOwnAddress(m, h))
		},
		func(m *member, h *cluster.Host) bool { return r.holds(h) && ownID(h) == m.ID },
		func(m *member, h *cluster.Host) bool { return r.holds(h) && byOwnAddress(m, h) },
		func(m *member, h *cluster.Host) bool { return r.holds(h) && byInterface(m, h) },
		byOwnAddress,
		byInterface,
		func(m *member, h *cluster.Host) bool { return h.Failure == nil && byInventory(m, h) },
		// A stopped host whose address has drifted must not pass for a removed one.
		func(m *member, h *cluster.Host) bool { return r.holds(h) && ownID(h) == 0 && m.Name == nextName(h) },
		byInventory,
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

// addressesOf lists every address at which the host's member may be known.
func addressesOf(h *cluster.Host) []string {
	own := slices.DeleteFunc(slices.Clone(h.Addresses), func(a string) bool { return slices.Contains(h.K0s.FloatingAddresses, a) })
	return append(own, h.K0s.PeerAddress, h.K0s.ConfiguredPeerAddress, h.Pod.PeerAddress, h.PrivateAddress, h.Address)
}

func sameAddress(a, b string) bool {
	x, errX := netip.ParseAddr(a)
	y, errY := netip.ParseAddr(b)
	if errX == nil && errY == nil {
		return x.Unmap() == y.Unmap()
	}
	return a != "" && strings.EqualFold(a, b)
}

// listenFor takes the healthy members' word on whether m is alive somewhere.
func (r *roll) listenFor(m *member) {
	// Another cluster's etcd may be behind the member's port, and under our CA even pass for it.
	foreign := slices.Contains(r.outsiders, m.host)
	impostor := foreign && m.host.Etcd.Running
	asked := false
	for _, h := range r.holders {
		for _, peer := range h.Etcd.Peers {
			if h.Etcd.Linearizable && peer.ID == m.ID {
				asked = true
				m.heard = m.heard || peer.PortOpen && !impostor || peer.Connected && (!impostor || !r.sharesCA(m.host))
			}
		}
	}
	m.silent = asked && !m.heard
	if foreign && m.heard {
		// The host only has the same private address, at another site.
		m.host = nil
	}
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

// possibleMember returns the member that h may be, though none was tied to it.
// It is nil only if something shows that h is none: the ID in its data, or else
// its object, or that every member is accounted for elsewhere.
func (r *roll) possibleMember(h *cluster.Host) *member {
	if !r.holds(h) || r.memberOn(h) != nil {
		return nil
	}
	if id := ownID(h); id != 0 {
		return r.member(id)
	}
	if o := objectOfHost(r.objects(), h); o != nil && r.member(o.MemberID) == nil {
		return nil
	}
	return r.first(func(m *member) bool {
		elsewhere := r.holds(m.host) && ownID(m.host) == m.ID || m.heard && !h.Etcd.Running
		return m.Started() && !elsewhere && (m.host == nil || m.at(addressesOf(h)...) || m.Name == nextName(h))
	})
}

// noMemberOn reports whether a quorum's list shows that no member lives on h.
func (r *roll) noMemberOn(h *cluster.Host) bool {
	return r.confirmed && h != nil && h.Failure == nil && r.memberOn(h) == nil && r.possibleMember(h) == nil
}

// expelled reports whether h has this cluster's data, and its member was removed.
func (r *roll) expelled(h *cluster.Host) bool { return r.holds(h) && r.noMemberOn(h) }

// leftOut reports whether h is set up as a k0s controller, and is no member.
func (r *roll) leftOut(h *cluster.Host) bool { return h.Service.Init != "" && r.noMemberOn(h) }

// nextName is the name that the host's etcd would take if it started now.
func nextName(h *cluster.Host) string { return cmp.Or(h.K0s.MemberName, h.Pod.MemberName, h.Hostname) }
