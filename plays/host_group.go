package plays

import (
	"cmp"
	"slices"

	"muster/cluster"
)

// A camp is a set of hosts that hold the same etcd cluster. There should be one.
type camp struct {
	// witness has the most trustworthy member list, if any host has a list.
	witness *cluster.Host
	hosts   []*cluster.Host
}

func (c camp) size() int { return max(len(c.witness.Etcd.Members), len(c.hosts)) }

// camps groups the hosts that have etcd data, the largest cluster first.
func camps(obs *cluster.Observation) []camp {
	var holders []*cluster.Host
	for i := range obs.Hosts {
		if h := &obs.Hosts[i]; h.Failure == nil && (h.Etcd.HasData || answers(h)) {
			holders = append(holders, h)
		}
	}
	slices.SortStableFunc(holders, func(a, b *cluster.Host) int {
		return cmp.Or(
			cmp.Compare(authority(b), authority(a)),
			// The real cluster is asked first whether a stopped host is its own.
			cmp.Compare(confirmedMembers(b), confirmedMembers(a)),
			cmp.Compare(b.Etcd.Status.AppliedIndex, a.Etcd.Status.AppliedIndex))
	})
	var found []camp
	for _, h := range holders {
		i := slices.IndexFunc(found, func(c camp) bool { return sameCluster(c.witness, h) })
		if i < 0 {
			i, found = len(found), append(found, camp{witness: h})
		}
		found[i].hosts = append(found[i].hosts, h)
	}
	slices.SortStableFunc(found, func(a, b camp) int { return cmp.Compare(b.size(), a.size()) })
	return found
}

func answers(h *cluster.Host) bool { return h.Etcd.Status.MemberID != 0 }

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

// sameCluster reports whether h belongs to the witness's cluster, at worst
// with an older member list. IDs alone cannot tell: a wiped first controller
// comes back with the same cluster ID, member ID and URL. It has a new CA
// unless only etcd's folder was wiped, and it is always alone.
func sameCluster(witness, h *cluster.Host) bool {
	w, e := witness.Etcd, h.Etcd
	switch {
	case w.CA != e.CA:
		return false
	case answers(witness) && answers(h) && w.Status.ClusterID != e.Status.ClusterID:
		return false
	case w.Linearizable && e.Linearizable:
		return slices.Equal(identityOf(witness).IDs(), identityOf(h).IDs())
	case listsItself(witness) && listsItself(h):
		return (len(w.Members) == 1) == (len(e.Members) == 1)
	}
	return true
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
