package view

import (
	"slices"

	"muster/cluster"
)

// Rival returns a host that has other data under this cluster's CA and IDs, while the cluster has no quorum. Otherwise it is nil.
// The next leader would take that host for its member, which could then follow it and still serve its own data.
//
//	h1 was wiped, and runs a cluster of its own. h2 and h3 are stopped.    h1.
//	The same, but h1 is stopped too, and its files list only itself.       h1, which a start or a boot would bring back.
//	h1 is alone, and has removed the members of h2 and h3.                 None: the cluster has shrunk.
//	h1 has other data, and lists h2 and h3 already.                        None: a start adds nothing to that harm.
func (v *View) Rival() *cluster.Host {
	if v.Confirmed {
		return nil
	}
	for _, r := range slices.Concat(v.ForeignHosts, v.DataHosts) {
		isRivalOf := func(h *cluster.Host) bool {
			switch {
			case h == r || !ShareCA(r, h) || knownToDiffer(ClusterIDOf(r), ClusterIDOf(h)) || hasRemoved(r, OwnID(h)):
				return false
			case v.IsForeign(r) && Answers(r):
				return !knows(r, h)
			}
			return isAlone(r) && !NeverRan(r) && len(KnownMembers(h)) > 1 && knows(h, r)
		}
		if slices.ContainsFunc(v.DataHosts, isRivalOf) {
			return r
		}
	}
	return nil
}

// knows reports whether the member list of h has the other host.
func knows(h, other *cluster.Host) bool {
	return slices.ContainsFunc(KnownMembers(h), func(m cluster.Member) bool {
		return m.ID == OwnID(other) || OwnID(other) == 0 && NewMember(m).At(AddressesOf(other)...)
	})
}
