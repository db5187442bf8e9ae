package view

import (
	"cmp"
	"slices"

	"muster/cluster"
)

// matchHosts says which host is which member. It tries one kind of evidence after
// another, the strongest first, and never matches a host or a member twice.
//
//	The host's etcd answers as a1.                     It is a1.
//	Its etcd is stopped, and its log begins with a1.   It is a1, whatever its address and name are now.
//	It has no data, and has a1's peer address.         It is a1's host, and a1 has lost its data.
//	It is out of reach, and listed at a1's address.    It is taken for a1's host, if no other is.
//
// The order matters. Say that 192.0.2.1 is out of reach, and that the same machine
// answers under an alias, with its etcd stopped. Were the inventory's address tried
// first, a1 would go to the entry that said nothing, and the alias would pass for
// a host whose member was removed.
func (v *View) matchHosts() {
	type evidence func(*Member, *cluster.Host) bool
	// A host whose data belongs to one member is the home of no other that has ever run.
	free := func(m *Member, h *cluster.Host) bool {
		return !v.HasData(h) || !Answers(h) && (OwnID(h) == 0 || !m.Started())
	}
	byData := func(m *Member, h *cluster.Host) bool { return OwnID(h) == m.ID && v.HasData(h) }
	byPeerAddress := func(m *Member, h *cluster.Host) bool {
		return free(m, h) && m.At(h.K0s.PeerAddress, h.K0s.ConfiguredPeerAddress, h.Pod.PeerAddress, h.Etcd.Settings.PeerAddress)
	}
	byInterface := func(m *Member, h *cluster.Host) bool {
		return free(m, h) && m.At(h.Addresses...) && !m.At(h.K0s.FloatingAddresses...)
	}
	byInventory := func(m *Member, h *cluster.Host) bool { return free(m, h) && m.At(h.PrivateAddress, h.Address) }
	byName := func(m *Member, h *cluster.Host) bool { return v.HasData(h) && OwnID(h) == 0 && m.Name == NextName(h) }

	taken := make([]bool, len(v.Obs.Hosts))
	for _, shows := range []evidence{
		func(m *Member, h *cluster.Host) bool { return byData(m, h) && Answers(h) },
		// Of a machine and its clone, the member is the one that runs, so that the other
		// is never started beside it. If neither runs, it is the one with the address.
		func(m *Member, h *cluster.Host) bool { return byData(m, h) && h.Etcd.Running },
		func(m *Member, h *cluster.Host) bool { return byData(m, h) && m.At(AddressesOf(h)...) },
		byData,
		func(m *Member, h *cluster.Host) bool { return v.HasData(h) && byPeerAddress(m, h) },
		func(m *Member, h *cluster.Host) bool { return v.HasData(h) && byInterface(m, h) },
		byPeerAddress,
		byInterface,
		func(m *Member, h *cluster.Host) bool { return WasRead(h) && byInventory(m, h) },
		byName,
		byInventory,
	} {
		for _, m := range v.Members {
			for i := 0; m.Host == nil && i < len(taken); i++ {
				if h := &v.Obs.Hosts[i]; !taken[i] && shows(m, h) {
					m.Host = h
					taken[i] = true
				}
			}
		}
	}
}

// PossibleMember returns the member that h may be, though none was matched to it.
// It is nil only if something shows that h is none: the ID in its data, or else
// its object, or that every member is accounted for elsewhere.
func (v *View) PossibleMember(h *cluster.Host) *Member {
	if !v.HasData(h) || v.MemberOn(h) != nil {
		return nil
	}
	if id := OwnID(h); id != 0 {
		return v.Member(id)
	}
	if o := objectOfHost(v.Objects(), h); o != nil && v.Member(o.MemberID) == nil {
		return nil
	}
	return v.First(func(m *Member) bool {
		elsewhere := v.HasData(m.Host) && OwnID(m.Host) == m.ID || m.Connected && !h.Etcd.Running
		fits := m.Host == nil || m.At(AddressesOf(h)...) || m.Name == NextName(h)
		return m.Started() && !elsewhere && fits
	})
}

// NoMemberOn reports whether a quorum's list shows that no member lives on h.
func (v *View) NoMemberOn(h *cluster.Host) bool {
	return v.Confirmed && WasRead(h) && v.MemberOn(h) == nil && v.PossibleMember(h) == nil
}

// RemovedWithData reports whether h has this cluster's data, and its member was removed.
func (v *View) RemovedWithData(h *cluster.Host) bool { return v.HasData(h) && v.NoMemberOn(h) }

// FollowsOurMembers reports whether a foreign host lists members of this cluster,
// as a wiped controller does once it has come to follow the real leader.
func (v *View) FollowsOurMembers(h *cluster.Host) bool {
	ours := func(m cluster.Member) bool { return m.ID != OwnID(h) && v.Member(m.ID) != nil }
	return v.SharesCA(h) && slices.ContainsFunc(h.Etcd.Members, ours)
}

// Answers reports whether the host's etcd gave its status.
func Answers(h *cluster.Host) bool { return h.Etcd.Status.MemberID != 0 }

// OwnID is the member that the host's etcd says it is, or that its data belongs to.
func OwnID(h *cluster.Host) cluster.MemberID { return cmp.Or(h.Etcd.Status.MemberID, h.Etcd.StoredID) }

// ClusterIDOf is the cluster that the host's etcd says it is of, or that its data belongs to.
func ClusterIDOf(h *cluster.Host) cluster.ID {
	return cmp.Or(h.Etcd.Status.ClusterID, h.Etcd.StoredClusterID)
}

// NextName is the name that the host's etcd would take if it started now.
func NextName(h *cluster.Host) string {
	return cmp.Or(h.K0s.MemberName, h.Pod.MemberName, h.Etcd.Settings.Name, h.Hostname)
}
