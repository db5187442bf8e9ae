package plays

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/etcd"
)

// MarkSharedHosts gives host-listed-twice to every cluster that lists a machine
// which another lists too. Diagnose cannot, since it sees one cluster.
func MarkSharedHosts(clusters []Diagnosis) {
	first := map[cluster.Instance]entry{}
	for i := range clusters {
		for _, h := range clusters[i].Hosts {
			here := entry{&clusters[i], h}
			switch earlier, seen := first[h.Instance]; {
			case h.Instance == "" || h.SameAs != "":
			case seen:
				earlier.markAsAlso(here)
				here.markAsAlso(earlier)
			default:
				first[h.Instance] = here
			}
		}
	}
}

// An entry is one cluster's line for a host.
type entry struct {
	cluster *Diagnosis
	host    HostReport
}

func (e entry) markAsAlso(other entry) {
	findings := e.cluster.Findings
	if slices.ContainsFunc(findings, func(f plan.Finding) bool { return f.Code == etcd.HostListedTwice && f.Host == e.host.ID }) {
		return
	}
	about, _ := Explain(etcd.HostListedTwice)
	findings = append(slices.Clone(findings), plan.Finding{
		Code: about.Code, Severity: about.Severity, Subject: string(e.host.ID), Host: e.host.ID, Remedy: about.Cure,
		Message: fmt.Sprintf("%s is also listed in the cluster %s, as %s", e.host.Hostname, other.cluster.Name, other.host.ID),
	})
	slices.SortStableFunc(findings, func(a, b plan.Finding) int {
		return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(rankOf(a.Code), rankOf(b.Code)))
	})
	e.cluster.Findings = findings
}
