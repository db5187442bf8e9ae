package plays

import (
	"cmp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/plain"
	"muster/plays/internal/view"
)

var externalEtcd = engine.Distributions{plain.External()}

// addExternal puts the members and findings of an external etcd into the audit of its control plane.
func addExternal(d *Diagnosis, obs *cluster.Observation) {
	endpoints := plain.AsHosts(obs)
	if endpoints == nil {
		return
	}
	s := externalEtcd.StateOf(endpoints)
	found := s.Findings()
	d.EtcdHosts = view.EtcdHosts(obs)
	d.NotChecked = append(d.NotChecked, "the hosts of its external etcd. "+strings.TrimSuffix(view.ListForRepairs(obs), "."))
	d.Gaps = append(d.Gaps, s.Gaps()...)
	d.RefusesWrites = len(s.Alarms) > 0
	d.Findings = append(d.Findings, s.Advise(found...)...)
	slices.SortStableFunc(d.Findings, func(a, b plan.Finding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	d.addMembers(s, found)
	for i := range d.Members {
		d.Members[i].Host = ""
	}
}
