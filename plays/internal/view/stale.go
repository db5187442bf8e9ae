package view

import (
	"slices"

	"muster/cluster"
)

// supersedes reports whether g was founded by a recover or a restore that left the other group behind.
// Such a cluster keeps the CA, has a new ID, and records every old member as removed.
func (g HostGroup) supersedes(other HostGroup) bool {
	return slices.ContainsFunc(g.Hosts, func(h *cluster.Host) bool {
		return slices.ContainsFunc(other.Hosts, func(old *cluster.Host) bool {
			return ShareCA(h, old) && knownToDiffer(ClusterIDOf(h), ClusterIDOf(old)) && hasRemoved(h, OwnID(old))
		})
	})
}

// IsStale reports whether h has the data that this cluster had before a recover or a restore.
func (v *View) IsStale(h *cluster.Host) bool {
	return slices.ContainsFunc(v.Groups, func(g HostGroup) bool { return g.stale && slices.Contains(g.Hosts, h) })
}
