package view

import (
	"cmp"
	"slices"

	"muster/cluster"
)

// A Member is an entry of etcd's list, with what is known of it.
type Member struct {
	cluster.Member
	// Host is nil if no host of the inventory could be matched to the member.
	Host   *cluster.Host
	Health cluster.Health
	// Heard and Silent are what the healthy members say of it. Both are false
	// if they said nothing.
	Heard, Silent bool

	address address
}

// NewMember returns a member that has no host yet.
func NewMember(m cluster.Member) *Member {
	return &Member{Member: m, address: parseAddress(m.PeerAddress())}
}

// At reports whether the member's peer address is one of the given ones.
func (m *Member) At(addresses ...string) bool { return slices.ContainsFunc(addresses, m.address.is) }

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

// MemberAt is MemberOn, by the host's ID.
func (v *View) MemberAt(id cluster.HostID) *Member { return v.MemberOn(v.Host(id)) }

// First returns the first member that fits, or nil.
func (v *View) First(fits func(*Member) bool) *Member {
	if i := slices.IndexFunc(v.Members, fits); i >= 0 {
		return v.Members[i]
	}
	return nil
}

// Helper picks the healthy voter that acts for the cluster in target's stead, or nil.
// It ignores who leads, so that the same state gives the same plan.
func (v *View) Helper(target cluster.MemberID) *Member {
	fit := func(m *Member) bool { return m.ID != target && m.IsHealthy() }
	staying := func(m *Member) bool { return fit(m) && !v.AskedToLeave(m) }
	apiAnswered := func(m *Member) bool { return staying(m) && m.Host.ID == v.Obs.Objects.From }
	return cmp.Or(v.First(apiAnswered), v.First(staying), v.First(fit))
}
