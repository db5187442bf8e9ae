package view

import (
	"cmp"
	"slices"

	"muster/cluster"
)

// includes reports whether h has the data of the group's cluster, at worst with
// an older member list. IDs alone cannot tell: a wiped first controller comes
// back with the same cluster ID, member ID and URL. It has a new CA unless only
// etcd's folder was wiped, and at first it is alone. Under the old CA it may then
// follow the real leader, and apply the rest of the real log on top of its own
// data. It lists the right members by then, and only its Origin gives it away.
func (g HostGroup) includes(obs *cluster.Observation, h *cluster.Host) bool {
	reference := g.Reference
	switch {
	case !ShareCA(reference, h):
		return onlyCADiffers(reference, h)
	case knownToDiffer(ClusterIDOf(reference), ClusterIDOf(h)), knownToDiffer(storedOrigin(reference), storedOrigin(h)):
		return false
	case reference.Etcd.Linearizable && h.Etcd.Linearizable && reference.Etcd.CA == "" && len(h.Etcd.Members) == 1:
		// An etcd with the default settings has the same IDs on every machine, and no CA to tell it by.
		return false
	case reference.Etcd.Linearizable && h.Etcd.Linearizable:
		return sameMembers(reference, h)
	case listsItself(reference) && listsItself(h):
		return (len(reference.Etcd.Members) == 1) == (len(h.Etcd.Members) == 1)
	case g.gaveNoList(), lists(reference, OwnID(h)):
		return true
	case reference.ID == obs.Objects.From && objectOfHost(obs.Objects.Items, h) != nil:
		return true
	}
	for _, peer := range g.Hosts {
		if removed, known := peer.Etcd.Removed[OwnID(h)]; known {
			return removed
		}
	}
	// With no evidence either way, only a lone member is suspected of being a wiped one.
	return len(reference.Etcd.Members) > 1 || OwnID(h) == 0 && NewMember(reference.Etcd.Members[0]).At(AddressesOf(h)...)
}

// onlyCADiffers reports whether h has a member's data under another etcd CA, as after k0s has made one for a missing key.
//
//	Its IDs are a member's, and it has the cluster's kube-system.    It is that member.
//	The same, but only its Kubernetes CA can be compared.            It is that member, if that CA is the cluster's.
//	Its IDs are the founder's, and it lists only itself.             It was wiped, and has founded a cluster.
//	Its IDs are a member's, and its kube-system is another.          It is of another site that has the same addresses.
func onlyCADiffers(reference, h *cluster.Host) bool {
	if OwnID(h) == 0 || OwnID(h) == OwnID(reference) || ClusterIDOf(h) != ClusterIDOf(reference) || len(KnownMembers(h)) < 2 {
		return false
	}
	// A wiped founder that runs alone would otherwise claim the hosts that it has lost.
	if isAlone(reference) && !hasRemoved(reference, OwnID(h)) {
		return false
	}
	own, _ := OriginOf(h)
	if theirs, _ := OriginOf(reference); own != "" && theirs != "" {
		return own == theirs
	}
	a, b := reference.Shared.Key(cluster.KubernetesCA), h.Shared.Key(cluster.KubernetesCA)
	return a != nil && b != nil && Overlap(a.Public, b.Public)
}

// Overlap reports whether two bundles have a certificate or a key in common.
func Overlap(a, b []cluster.Fingerprint) bool {
	return slices.ContainsFunc(a, func(f cluster.Fingerprint) bool { return slices.Contains(b, f) })
}

// UnderOtherCAs lists the hosts whose files must be read to tell whether only their etcd CA differs from another's.
func (v *View) UnderOtherCAs() (hosts []cluster.HostID) {
	withData := slices.Concat(v.DataHosts, v.ForeignHosts)
	for _, h := range withData {
		mayBePeer := func(other *cluster.Host) bool { return ClusterIDOf(other) == ClusterIDOf(h) && !ShareCA(other, h) }
		if ClusterIDOf(h) != "" && len(h.Etcd.Members) == 0 && slices.ContainsFunc(withData, mayBePeer) {
			hosts = append(hosts, h.ID)
		}
	}
	return hosts
}

func sharingCA(obs *cluster.Observation, h *cluster.Host) (hosts int) {
	for i := range obs.Hosts {
		if ShareCA(&obs.Hosts[i], h) {
			hosts++
		}
	}
	return hosts
}

func knownToDiffer[S ~string](a, b S) bool { return a != "" && b != "" && a != b }

// UnlistedIDs maps the host of each etcd with quorum to the member IDs that it does not list, and that were found in the data
// of a stopped etcd or under another cluster ID.
func (v *View) UnlistedIDs() map[cluster.HostID][]cluster.MemberID {
	unlisted := map[cluster.HostID][]cluster.MemberID{}
	for _, g := range v.Groups {
		for i := range v.Obs.Hosts {
			h := &v.Obs.Hosts[i]
			id := h.Etcd.StoredID
			if knownToDiffer(ClusterIDOf(g.Reference), ClusterIDOf(h)) {
				id = OwnID(h)
			}
			if id != 0 && g.Reference.Etcd.Linearizable && ShareCA(g.Reference, h) && !lists(g.Reference, id) {
				unlisted[g.Reference.ID] = append(unlisted[g.Reference.ID], id)
			}
		}
	}
	return unlisted
}

// storedOrigin is what running members are compared by. It prefers the ciphertext to the UID that an API server gave,
// since that server may be down, or may use another member.
func storedOrigin(h *cluster.Host) string {
	return cmp.Or(string(h.Etcd.OriginHash), string(h.Etcd.Origin))
}

func sharingOrigin(obs *cluster.Observation, h *cluster.Host) (hosts int) {
	for i := 0; storedOrigin(h) != "" && i < len(obs.Hosts); i++ {
		if storedOrigin(&obs.Hosts[i]) == storedOrigin(h) {
			hosts++
		}
	}
	return hosts
}

// originsTie reports whether the members of one cluster have data from two bootstraps, on equally many hosts. A host that
// does not report its Origin must then not break the tie.
func originsTie(hosts []*cluster.Host) bool {
	sharing := map[string]int{}
	most := 0
	for _, h := range hosts {
		if origin := storedOrigin(h); origin != "" {
			sharing[origin]++
			most = max(most, sharing[origin])
		}
	}
	leads := func(h *cluster.Host) bool { return sharing[storedOrigin(h)] == most && len(h.Etcd.Members) > 1 }
	for _, a := range hosts {
		rival := func(b *cluster.Host) bool {
			return knownToDiffer(storedOrigin(a), storedOrigin(b)) && leads(a) && leads(b) && ShareCA(a, b)
		}
		if slices.ContainsFunc(hosts, rival) {
			return true
		}
	}
	return false
}

// ShareCA allows for a bundle, which is rotated on one host after another.
func ShareCA(a, b *cluster.Host) bool {
	return Trusts(a, b.Etcd.CA) || slices.ContainsFunc(b.Etcd.OtherCAs, func(ca cluster.Fingerprint) bool { return Trusts(a, ca) })
}

// Trusts reports whether the CA is the host's own, or one of its bundle.
func Trusts(h *cluster.Host, ca cluster.Fingerprint) bool {
	return CAOf(h) == ca || slices.Contains(h.Etcd.OtherCAs, ca)
}

func lists(h *cluster.Host, id cluster.MemberID) bool {
	for i := range h.Etcd.Members {
		if h.Etcd.Members[i].ID == id {
			return true
		}
	}
	return false
}

func listsItself(h *cluster.Host) bool { return lists(h, h.Etcd.Status.MemberID) }

func sameMembers(a, b *cluster.Host) bool {
	lacking := func(m cluster.Member) bool { return !lists(b, m.ID) }
	return len(a.Etcd.Members) == len(b.Etcd.Members) && !slices.ContainsFunc(a.Etcd.Members, lacking)
}

func identityOf(h *cluster.Host) cluster.Identity {
	if len(h.Etcd.Members) == 0 {
		return cluster.Identity{CA: h.Etcd.CA}
	}
	return cluster.NewIdentity(h.Etcd.CA, h.Etcd.Status.ClusterID, h.Etcd.Members)
}
