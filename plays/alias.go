package plays

import (
	"fmt"
	"slices"

	"muster/cluster"
)

// oneMachine goes by what two hosts say of themselves. Without an Instance, as
// in an observation that release 1 saved, one running etcd must have answered twice.
func oneMachine(a, b *cluster.Host) bool {
	switch {
	case a.Failure != nil || b.Failure != nil:
		return false
	case a.Instance != "" && b.Instance != "":
		return a.Instance == b.Instance
	case a.Hostname != b.Hostname || a.Etcd.CA != b.Etcd.CA || !slices.Equal(a.Addresses, b.Addresses):
		return false
	}
	return answers(a) && ownID(a) == ownID(b) && slices.Equal(identityOf(a).IDs(), identityOf(b).IDs())
}

// withoutAliases keeps the first entry of each machine, and maps each later
// entry to it. The observation is copied only if there is any.
func withoutAliases(obs *cluster.Observation) (*cluster.Observation, map[cluster.HostID]cluster.HostID) {
	var aliases map[cluster.HostID]cluster.HostID
	for i := range obs.Hosts {
		h := &obs.Hosts[i]
		for k := range obs.Hosts[:i] {
			if first := &obs.Hosts[k]; aliases[first.ID] == "" && oneMachine(first, h) {
				if aliases == nil {
					aliases = map[cluster.HostID]cluster.HostID{}
				}
				aliases[h.ID] = first.ID
			}
		}
	}
	if aliases == nil {
		return obs, nil
	}
	distinct := detach(obs)
	distinct.Hosts = slices.DeleteFunc(distinct.Hosts, func(h cluster.Host) bool { return aliases[h.ID] != "" })
	if first := aliases[obs.Objects.From]; first != "" {
		distinct.Objects.From = first
	}
	return distinct, aliases
}

// firstEntry is the entry of the inventory under which a host is counted.
func (r *roll) firstEntry(id cluster.HostID) cluster.HostID {
	if first := r.aliases[id]; first != "" {
		return first
	}
	return id
}

// resolved names every host of a step by its first entry. A plan has an alias
// if the first entry was out of reach when it was made.
func (r *roll) resolved(step Step) Step {
	step.Host = r.firstEntry(step.Host)
	step.Helper = r.firstEntry(step.Helper)
	step.Awaits = slices.Clone(step.Awaits)
	for i, id := range step.Awaits {
		step.Awaits[i] = r.firstEntry(id)
	}
	if step.Return != nil {
		step.Return = new(*step.Return)
		step.Return.Host = r.firstEntry(step.Return.Host)
	}
	return step
}

func (r *roll) aliasFindings() (found []Finding) {
	for _, h := range r.listed {
		if first := r.aliases[h.ID]; first != "" {
			f := r.finding(HostListedTwice, string(h.ID), fmt.Sprintf("%s and %s are one machine, %s, which is counted once", first, h.ID, h.Hostname))
			f.Host = h.ID
			found = append(found, f)
		}
	}
	return found
}

// MarkSharedHosts gives [HostListedTwice] to every cluster that lists a machine
// which another lists too. Diagnose cannot, since it sees one cluster.
func MarkSharedHosts(clusters []Diagnosis) {
	type entry struct{ cluster, host int }
	first := map[cluster.Instance]entry{}
	mark := func(here, there entry) {
		c, other := &clusters[here.cluster], &clusters[there.cluster]
		h := c.Hosts[here.host]
		if slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Code == HostListedTwice && f.Host == h.ID }) {
			return
		}
		e, _ := Explain(HostListedTwice)
		c.Findings = append(slices.Clone(c.Findings), Finding{
			Code: e.Code, Severity: e.Severity, Subject: string(h.ID), Host: h.ID, Remedy: e.Cure,
			Message: fmt.Sprintf("%s is also listed in the cluster %s, as %s", h.Hostname, other.Name, other.Hosts[there.host].ID),
		})
		sortFindings(c.Findings)
	}
	for i, c := range clusters {
		for k, h := range c.Hosts {
			switch earlier, seen := first[h.Instance]; {
			case h.Instance == "" || h.SameAs != "":
			case seen:
				mark(earlier, entry{i, k})
				mark(entry{i, k}, earlier)
			default:
				first[h.Instance] = entry{i, k}
			}
		}
	}
}
