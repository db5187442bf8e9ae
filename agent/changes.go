package agent

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// Changes is what differs between two audits.
type Changes struct {
	Header
	Since     time.Time `json:"since"`
	CreatedAt time.Time `json:"createdAt"`
	// Clusters are those that differ.
	Clusters []ClusterChange `json:"clusters"`
}

// Presence says which of two audits has a cluster.
type Presence string

// The values of Presence.
const (
	InBoth    Presence = "both"
	InEarlier Presence = "earlier-only"
	InLater   Presence = "later-only"
)

// ClusterChange is how one cluster differs.
type ClusterChange struct {
	Name     cluster.Name `json:"name"`
	Presence Presence     `json:"presence"`
	// Complete is the later audit's. Without it, a finding in Gone may only be
	// out of sight.
	Complete        bool               `json:"complete"`
	ToleratesBefore *int               `json:"toleratesBefore"`
	ToleratesAfter  *int               `json:"toleratesAfter"`
	New             []plan.Finding     `json:"new"`
	Gone            []plan.Finding     `json:"gone"`
	Joined          []cluster.MemberID `json:"joined"`
	Left            []cluster.MemberID `json:"left"`
}

// NewChanges compares two audits.
func NewChanges(earlier, later *Audit) *Changes {
	changes := &Changes{
		Header: header(KindChanges), Since: earlier.CreatedAt, CreatedAt: later.CreatedAt, Clusters: []ClusterChange{},
	}
	before := map[cluster.Name]plays.Diagnosis{}
	for _, c := range earlier.Clusters {
		before[c.Name] = c
	}
	for _, is := range later.Clusters {
		was, known := before[is.Name]
		delete(before, is.Name)
		c := compare(was, is, map[bool]Presence{true: InBoth, false: InLater}[known])
		if !known || was.Complete != is.Complete || !reflect.DeepEqual(was.Tolerates, is.Tolerates) ||
			len(c.New)+len(c.Gone)+len(c.Joined)+len(c.Left) > 0 {
			changes.Clusters = append(changes.Clusters, c)
		}
	}
	for name, was := range before {
		changes.Clusters = append(changes.Clusters,
			compare(plays.Diagnosis{Tolerates: was.Tolerates}, plays.Diagnosis{Name: name}, InEarlier))
	}
	slices.SortFunc(changes.Clusters, func(a, b ClusterChange) int { return cmp.Compare(a.Name, b.Name) })
	return changes
}

func compare(was, is plays.Diagnosis, presence Presence) ClusterChange {
	return ClusterChange{
		Name: is.Name, Presence: presence, Complete: is.Complete, ToleratesBefore: was.Tolerates, ToleratesAfter: is.Tolerates,
		New: findingsOnlyIn(is, was), Gone: findingsOnlyIn(was, is),
		Joined: membersOnlyIn(is, was), Left: membersOnlyIn(was, is),
	}
}

func findingsOnlyIn(a, b plays.Diagnosis) []plan.Finding {
	return slices.DeleteFunc(append([]plan.Finding{}, a.Findings...), func(f plan.Finding) bool {
		return slices.ContainsFunc(b.Findings, func(g plan.Finding) bool {
			return f.Code == g.Code && f.Reason == g.Reason && f.Subject == g.Subject && f.Severity == g.Severity
		})
	})
}

// membersOnlyIn is empty if b has no member list, which is not an empty list.
func membersOnlyIn(a, b plays.Diagnosis) []cluster.MemberID {
	ids := []cluster.MemberID{}
	for _, m := range a.Members {
		isSame := func(other plays.MemberReport) bool { return other.ID == m.ID }
		if len(b.Members) > 0 && !slices.ContainsFunc(b.Members, isSame) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// Fails reports whether any new finding would fail an audit at that severity.
func (c *Changes) Fails(severity plan.Severity) bool {
	return slices.ContainsFunc(c.Clusters, func(c ClusterChange) bool { return fails(c.New, severity) })
}
