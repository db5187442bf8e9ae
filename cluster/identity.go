package cluster

import (
	"cmp"
	"fmt"
	"slices"
)

// ID is etcd's cluster ID in hexadecimal. It is derived from the first member's address, so unrelated clusters can share
// one.
type ID string

// Fingerprint is the SHA-256 of a CA certificate in hexadecimal.
type Fingerprint string

// Identity says which cluster this is and who belongs to it. Term, index,
// leader and names are left out: they change in a cluster that is well.
type Identity struct {
	// CA is etcd's or, where k0s runs no etcd, that of Kubernetes.
	CA Fingerprint `json:"ca"`
	// ClusterID and Members are empty while no etcd answers.
	ClusterID ID       `json:"clusterID,omitempty"`
	Members   []Member `json:"members,omitempty"`
	// NewMembers is how many further members there may be, whose IDs no plan can
	// know beforehand. None of them is one of Departed.
	NewMembers int        `json:"vacancies,omitempty"`
	Departed   []MemberID `json:"departed,omitempty"`
}

// NewIdentity returns the identity of a cluster with the given members.
func NewIdentity(ca Fingerprint, id ID, members []Member) Identity {
	identity := Identity{CA: ca, ClusterID: id}
	for _, m := range members {
		identity.Members = append(identity.Members,
			Member{ID: m.ID, PeerURLs: slices.Sorted(slices.Values(m.PeerURLs)), Learner: m.Learner})
	}
	slices.SortFunc(identity.Members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return identity
}

// IDs lists the members' IDs in ascending order. It is never nil.
func (i Identity) IDs() []MemberID {
	ids := make([]MemberID, len(i.Members))
	for n, m := range i.Members {
		ids[n] = m.ID
	}
	return ids
}

// Drift says in words how now differs from i. It is empty if they are the same.
func (i Identity) Drift(now Identity) []string {
	if i.CA != now.CA {
		return []string{fmt.Sprintf("the CA is %.12s, not %.12s: this is another cluster", now.CA, i.CA)}
	}
	if i.ClusterID != now.ClusterID {
		return []string{fmt.Sprintf("the etcd cluster ID is %s, not %s",
			cmp.Or(now.ClusterID, "unknown"), cmp.Or(i.ClusterID, "unknown"))}
	}
	var drift []string
	for _, was := range i.Members {
		n := slices.Index(now.IDs(), was.ID)
		switch {
		case n < 0:
			drift = append(drift, fmt.Sprintf("member %s has left", was))
		case !slices.Equal(was.PeerURLs, now.Members[n].PeerURLs):
			drift = append(drift, fmt.Sprintf("member %s has moved to %s", was, now.Members[n].PeerURL()))
		case was.Learner != now.Members[n].Learner:
			drift = append(drift, fmt.Sprintf("member %s has changed between learner and voter", was))
		}
	}
	unknown := i.NewMembers
	for _, is := range now.Members {
		switch {
		case slices.Contains(i.IDs(), is.ID):
		case unknown > 0 && !slices.Contains(i.Departed, is.ID):
			unknown--
		default:
			drift = append(drift, fmt.Sprintf("member %s has joined", is))
		}
	}
	return drift
}
