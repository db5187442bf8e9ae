package view

import (
	"slices"

	"muster/cluster"
)

// Unmounted returns a file system that the host's data should lie on, and that is not mounted. It is nil if there is none.
//
// One that only a person would mount does not count where the member has its data without it.
// A member that runs alone proves nothing, since k0s and kubeadm found a cluster in an empty folder.
func (v *View) Unmounted(h *cluster.Host) *cluster.Mount {
	if !WasRead(h) {
		return nil
	}
	if i := slices.IndexFunc(h.Unmounted, func(m cluster.Mount) bool { return !m.Manual || !v.HasData(h) || isAlone(h) }); i >= 0 {
		return &h.Unmounted[i]
	}
	return nil
}

// UnmountedAbove returns such a file system for a data directory that the host is yet to get, or nil.
func UnmountedAbove(h *cluster.Host, dataDir string) *cluster.Mount {
	for i := 0; h.Setup != nil && i < len(h.Setup.Unmounted); i++ {
		if m := &h.Setup.Unmounted[i]; m.Covers(dataDir + "/etcd") {
			return m
		}
	}
	return nil
}

// AwaitsMount reports whether the data of the host's member may be on a file system that is not mounted.
func (v *View) AwaitsMount(h *cluster.Host) bool { return v.Unmounted(h) != nil && !v.HasData(h) }
