package view

import (
	"slices"

	"muster/cluster"
)

// PathTo returns the host's try of a peer URL. Its state is empty if there was none.
func PathTo(h *cluster.Host, url string) *cluster.PeerPath {
	if i := slices.IndexFunc(h.Vitals.Paths, func(p cluster.PeerPath) bool { return p.URL == url }); i >= 0 {
		return &h.Vitals.Paths[i]
	}
	return &cluster.PeerPath{}
}

// Peers lists the members whose hosts were read. Where no etcd gives a list, it goes by the members' files.
func (v *View) Peers() []*Member {
	members := slices.Clone(v.Members)
	if loss := v.Loss(); len(members) == 0 && loss != nil {
		for _, voter := range loss.Voters {
			members = append(members, voter.Member)
		}
	}
	return slices.DeleteFunc(members, func(m *Member) bool { return !WasRead(m.Host) })
}

// hungAfterSeconds allows for the time that etcd takes to open a large database, during which it answers nothing.
const hungAfterSeconds = 300

// IsHung reports whether the host's etcd has a process that does nothing.
// One that is only without quorum answers no client either, but it does answer at its peer port.
func (v *View) IsHung(h *cluster.Host) bool {
	if !v.HasData(h) || !h.Etcd.Running || Answers(h) || h.Vitals.Defragmenting {
		return false
	}
	silent := func(m *Member) bool { return m.Host == h && PathTo(h, m.PeerURL()).State == cluster.PathSilent }
	return h.Vitals.Process.Frozen || h.Vitals.Process.AgeSeconds >= hungAfterSeconds && slices.ContainsFunc(v.Peers(), silent)
}
