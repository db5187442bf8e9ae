package view

import (
	"cmp"
	"slices"
	"strings"

	"muster/cluster"
)

// A Member is an entry of etcd's list, with what is known of it.
type Member struct {
	cluster.Member
	// Host is nil if no host of the inventory could be matched to the member.
	Host   *cluster.Host
	Health cluster.Health
	// Connected is set if a healthy member is connected to it, or finds its peer port open. Silent is set if they were asked and
	// none does. Both are false if none was asked.
	Connected, Silent bool

	address address
}

// NewMember returns a member that has no host yet.
func NewMember(m cluster.Member) *Member {
	return &Member{Member: m, address: parseAddress(m.PeerAddress())}
}

// At reports whether the member's peer address is one of the given ones.
func (m *Member) At(addresses ...string) bool { return slices.ContainsFunc(addresses, m.address.is) }

// IsCalled reports whether a hex ID, a name, a peer address or a peer URL designates the member.
func (m *Member) IsCalled(designation string) bool {
	id, _ := cluster.ParseMemberID(designation)
	named := m.Started() && strings.EqualFold(m.Name, designation)
	return m.ID == id || named || m.At(designation) || slices.Contains(m.PeerURLs, designation)
}

// IsHealthy is false for a nil member too.
func (m *Member) IsHealthy() bool { return m != nil && m.Health == cluster.Healthy }

// Member returns the member with that ID, or nil.
func (v *View) Member(id cluster.MemberID) *Member {
	return v.First(func(m *Member) bool { return m.ID == id })
}

// MemberOn returns the member that was matched to a host, or nil.
func (v *View) MemberOn(h *cluster.Host) *Member {
	return v.First(func(m *Member) bool { return h != nil && m.Host == h })
}

// IDOn is that of the member on a host, or 0.
func (v *View) IDOn(h *cluster.Host) cluster.MemberID {
	if m := v.MemberOn(h); m != nil {
		return m.ID
	}
	return 0
}

// MemberAt is MemberOn, by the host's ID.
func (v *View) MemberAt(id cluster.HostID) *Member { return v.MemberOn(v.Host(id)) }

// First returns the first member that fits, or nil.
func (v *View) First(fits func(*Member) bool) *Member {
	if i := slices.IndexFunc(v.Members, fits); i >= 0 {
		return v.Members[i]
	}
	return nil
}

// PeerThat returns the first member that fits, other than the one on h.
func (v *View) PeerThat(h *cluster.Host, fits func(*Member) bool) *Member {
	return v.First(func(m *Member) bool { return m.Host != h && fits(m) })
}

// Helper picks a healthy voter other than target to act for the cluster, or returns nil. It ignores who leads, so that the
// same state gives the same plan.
func (v *View) Helper(target cluster.MemberID) *Member {
	fit := func(m *Member) bool { return m.ID != target && m.IsHealthy() }
	staying := func(m *Member) bool { return fit(m) && !v.AskedToLeave(m) }
	apiAnswered := func(m *Member) bool { return staying(m) && m.Host.ID == v.Obs.Objects.From }
	return cmp.Or(v.First(apiAnswered), v.First(staying), v.First(fit))
}
