package view

import (
	"cmp"
	"slices"

	"muster/cluster"
)

// oneMachine reports whether two entries of the inventory are the same machine. If a saved observation has no
// Instance, both entries must have answered as the same running etcd.
func oneMachine(a, b *cluster.Host) bool {
	switch {
	case a.Failure != nil || b.Failure != nil:
		return false
	case a.Instance != "" && b.Instance != "":
		return a.Instance == b.Instance
	case a.Hostname != b.Hostname || a.Etcd.CA != b.Etcd.CA || !slices.Equal(a.Addresses, b.Addresses):
		return false
	}
	return Answers(a) && OwnID(a) == OwnID(b) && sameMembers(a, b)
}

// withoutAliases keeps the first entry of each machine, and maps each later
// entry to it. The observation is copied only if there is any.
func withoutAliases(obs *cluster.Observation) (*cluster.Observation, map[cluster.HostID]cluster.HostID) {
	aliases := map[cluster.HostID]cluster.HostID{}
	for i := range obs.Hosts {
		h := &obs.Hosts[i]
		for k := range obs.Hosts[:i] {
			if first := &obs.Hosts[k]; oneMachine(first, h) && aliases[first.ID] == "" {
				aliases[h.ID] = first.ID
			}
		}
	}
	if len(aliases) == 0 {
		return obs, nil
	}
	distinct := Copy(obs)
	distinct.Hosts = slices.DeleteFunc(distinct.Hosts, func(h cluster.Host) bool { return aliases[h.ID] != "" })
	distinct.Objects.From = cmp.Or(aliases[obs.Objects.From], obs.Objects.From)
	return distinct, aliases
}

// SameAs returns the earlier entry that leads to the same machine, if there is one.
func (v *View) SameAs(id cluster.HostID) cluster.HostID { return v.aliases[id] }

// FirstEntry is the entry of the inventory under which a host is counted.
func (v *View) FirstEntry(id cluster.HostID) cluster.HostID { return cmp.Or(v.aliases[id], id) }
