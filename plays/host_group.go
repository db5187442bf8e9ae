package plays

import (
	"cmp"
	"slices"
	"strings"

	"muster/cluster"
)

// A hostGroup is the listed hosts that have the data of one etcd cluster.
// An inventory that is right has one group.
type hostGroup struct {
	// witness has the most trustworthy member list, if any host has a list.
	witness *cluster.Host
	hosts   []*cluster.Host
	// claim is how many of the listed hosts the group accounts for.
	claim int
}

// groupHosts sorts the hosts that have etcd data into groups, and says which
// group is the cluster: the first, unless contested is set.
//
// The inventory says which cluster is meant, so a group counts by the listed
// hosts that it accounts for, and never by the length of its member list.
// With h1, h2 and h3 listed:
//
//	h1 h2 h3 run together, and h4 is a stray from a cluster of five.
//	  3 against 1: the three are the cluster.
//	h1 was wiped and has founded a cluster of one. h2 still lists h1, h2 and h3,
//	and h3 is out of reach.
//	  1 against 3, since h2's list accounts for the other two.
//	h1 runs alone, and h2 and h3 are stopped, with data that h1 knows nothing of.
//	  Contested: h1 takes writes, and the real data may be on the other two.
//	h1 runs alone, and its database records the removal of h2's and h3's members.
//	  One group: the cluster has shrunk.
func groupHosts(obs *cluster.Observation) (groups []hostGroup, contested bool) {
	var dataHosts []*cluster.Host
	for i := range obs.Hosts {
		if h := &obs.Hosts[i]; h.Failure == nil && (h.Etcd.HasData || answers(h)) {
			dataHosts = append(dataHosts, h)
		}
	}
	sharing := func(h *cluster.Host) int { return sharingOrigin(dataHosts, h) }
	undecided := originsTie(dataHosts)
	slices.SortStableFunc(dataHosts, func(a, b *cluster.Host) int {
		return cmp.Or(
			cmp.Compare(authority(b), authority(a)),
			// The real cluster is asked first whether a stopped host is its own.
			cmp.Compare(confirmedMembers(b), confirmedMembers(a)),
			cmp.Compare(sharing(b), sharing(a)),
			cmp.Compare(b.Etcd.Status.AppliedIndex, a.Etcd.Status.AppliedIndex))
	})
	for _, h := range dataHosts {
		i := slices.IndexFunc(groups, func(g hostGroup) bool {
			return g.includes(obs, h) && (!undecided || g.witness.Etcd.Origin == h.Etcd.Origin)
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, hostGroup{witness: h})
		}
		groups[i].hosts = append(groups[i].hosts, h)
	}
	if len(groups) < 2 {
		return groups, false
	}
	for i := range groups {
		groups[i].claim = groups[i].accountsFor(obs, groups)
	}
	slices.SortStableFunc(groups, func(a, b hostGroup) int { return cmp.Compare(b.claim, a.claim) })
	working := slices.ContainsFunc(groups, func(g hostGroup) bool { return g.witness.Etcd.Linearizable })
	contested = undecided || groups[0].claim == groups[1].claim || groups[0].silent() && working
	if i := slices.IndexFunc(groups, hostGroup.silent); contested && i > 0 {
		// All that may be done now is to start these hosts, so that they can speak.
		groups[0], groups[i] = groups[i], groups[0]
	}
	return groups, contested
}

func sharingOrigin(hosts []*cluster.Host, h *cluster.Host) (n int) {
	for _, other := range hosts {
		if h.Etcd.Origin != "" && other.Etcd.Origin == h.Etcd.Origin {
			n++
		}
	}
	return n
}

// originsTie reports whether the members of one cluster have data of two
// foundings, with no more hosts on one side. A host that does not say which
// data it has must then not be the one that decides.
func originsTie(hosts []*cluster.Host) bool {
	most := 0
	for _, h := range hosts {
		most = max(most, sharingOrigin(hosts, h))
	}
	leading := func(h *cluster.Host) bool {
		return most > 0 && sharingOrigin(hosts, h) == most && len(h.Etcd.Members) > 1
	}
	return slices.ContainsFunc(hosts, func(a *cluster.Host) bool {
		return slices.ContainsFunc(hosts, func(b *cluster.Host) bool {
			return leading(a) && leading(b) && shareCA(a, b) && a.Etcd.Origin != b.Etcd.Origin
		})
	})
}

// silent reports whether no host of the group gave a member list.
func (g hostGroup) silent() bool { return len(g.witness.Etcd.Members) == 0 }

// accountsFor counts the group's own hosts, and its other members that have a
// listed host at their address. Sites may share private addresses, so a host
// that runs with peers of its own is never counted for another group.
func (g hostGroup) accountsFor(obs *cluster.Observation, groups []hostGroup) int {
	free := func(h cluster.Host) bool {
		return !slices.ContainsFunc(groups, func(other hostGroup) bool {
			spoken := len(other.witness.Etcd.Members) > 1 || other.witness == g.witness
			return spoken && slices.ContainsFunc(other.hosts, func(own *cluster.Host) bool { return own.ID == h.ID })
		})
	}
	claim := len(g.hosts)
	for _, listed := range g.witness.Etcd.Members {
		m := &member{Member: listed}
		counted := slices.ContainsFunc(g.hosts, func(h *cluster.Host) bool { return ownID(h) == m.ID || m.at(addressesOf(h)...) })
		if !counted && slices.ContainsFunc(obs.Hosts, func(h cluster.Host) bool { return free(h) && m.at(addressesOf(&h)...) }) {
			claim++
		}
	}
	return claim
}

func (g hostGroup) hasMemberAt(h *cluster.Host) bool {
	return slices.ContainsFunc(g.witness.Etcd.Members, func(m cluster.Member) bool {
		return (&member{Member: m}).at(addressesOf(h)...)
	})
}

// includes reports whether h has the data of the group's cluster, at worst with
// an older member list. IDs alone cannot tell: a wiped first controller comes
// back with the same cluster ID, member ID and URL. It has a new CA unless only
// etcd's folder was wiped, and at first it is alone. Under the old CA it may then
// follow the real leader, and apply the rest of the real log on top of its own
// data. It lists the right members by then, and only its Origin gives it away.
func (g hostGroup) includes(obs *cluster.Observation, h *cluster.Host) bool {
	witness := g.witness
	switch theirs, its := clusterIDOf(witness), clusterIDOf(h); {
	case !shareCA(witness, h), theirs != "" && its != "" && theirs != its:
		return false
	case witness.Etcd.Origin != "" && h.Etcd.Origin != "" && witness.Etcd.Origin != h.Etcd.Origin:
		return false
	case witness.Etcd.Linearizable && h.Etcd.Linearizable:
		return slices.Equal(identityOf(witness).IDs(), identityOf(h).IDs())
	case listsItself(witness) && listsItself(h):
		return (len(witness.Etcd.Members) == 1) == (len(h.Etcd.Members) == 1)
	case g.silent(), slices.Contains(identityOf(witness).IDs(), ownID(h)):
		return true
	case witness.ID == obs.Objects.From && objectOfHost(obs.Objects.Items, h) != nil:
		return true
	}
	for _, peer := range g.hosts {
		if removed, known := peer.Etcd.Removed[ownID(h)]; known {
			return removed
		}
	}
	return len(witness.Etcd.Members) > 1 || ownID(h) == 0 && g.hasMemberAt(h)
}

// objectOfHost finds the EtcdMember that h's k0s wrote: by the ID in its data
// or, where that is unknown, by its name.
func objectOfHost(objects []cluster.Object, h *cluster.Host) *cluster.Object {
	for i, o := range objects {
		if o.MemberID != 0 && (o.MemberID == ownID(h) || ownID(h) == 0 && strings.EqualFold(o.Name, nextName(h))) {
			return &objects[i]
		}
	}
	return nil
}

// shareCA allows for a bundle, which OpenShift rotates one node after another.
func shareCA(a, b *cluster.Host) bool {
	return trusts(a, b.Etcd.CA) || slices.ContainsFunc(b.Etcd.OtherCAs, func(ca cluster.Fingerprint) bool { return trusts(a, ca) })
}

func trusts(h *cluster.Host, ca cluster.Fingerprint) bool {
	return h.Etcd.CA == ca || slices.Contains(h.Etcd.OtherCAs, ca)
}

func answers(h *cluster.Host) bool { return h.Etcd.Status.MemberID != 0 }

// ownID is the member that the host's etcd says it is, or that its data belongs to.
func ownID(h *cluster.Host) cluster.MemberID { return cmp.Or(h.Etcd.Status.MemberID, h.Etcd.StoredID) }

func clusterIDOf(h *cluster.Host) cluster.ID {
	return cmp.Or(h.Etcd.Status.ClusterID, h.Etcd.StoredClusterID)
}

func authority(h *cluster.Host) int {
	switch {
	case h.Etcd.Linearizable:
		return 2
	case len(h.Etcd.Members) > 0:
		return 1
	}
	return 0
}

func confirmedMembers(h *cluster.Host) int {
	if h.Etcd.Linearizable {
		return len(h.Etcd.Members)
	}
	return 0
}

func listsItself(h *cluster.Host) bool {
	return slices.Contains(identityOf(h).IDs(), h.Etcd.Status.MemberID)
}

func identityOf(h *cluster.Host) cluster.Identity {
	if len(h.Etcd.Members) == 0 {
		return cluster.Identity{CA: h.Etcd.CA}
	}
	return cluster.NewIdentity(h.Etcd.CA, h.Etcd.Status.ClusterID, h.Etcd.Members)
}
