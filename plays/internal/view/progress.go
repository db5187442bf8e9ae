package view

import (
	"slices"

	"muster/cluster"
)

// Unsettled gives the progress of every learner and unstarted voter.
func (v *View) Unsettled() []cluster.Progress {
	var unsettled []cluster.Progress
	for _, m := range v.Members {
		if m.Learner || !m.Started() {
			unsettled = append(unsettled, v.Progress(m))
		}
	}
	return unsettled
}

// Progress is how far a joining member has come.
func (v *View) Progress(m *Member) cluster.Progress {
	p := cluster.Progress{ID: m.ID, Started: m.Started()}
	if !v.HasData(m.Host) || !Answers(m.Host) {
		return p
	}
	var newest uint64
	for _, h := range v.DataHosts {
		newest = max(newest, h.Etcd.Status.AppliedIndex)
	}
	// etcd promotes a learner that has nine tenths of the leader's log.
	applied := m.Host.Etcd.Status.AppliedIndex
	p.CaughtUp = applied >= newest-newest/10
	if !p.CaughtUp {
		p.AppliedIndex = applied
	}
	return p
}

// Joining reports whether a learner or an unstarted voter is new, or has come
// further than it had in an earlier observation.
func (v *View) Joining(m *Member, earlier []cluster.Progress) bool {
	if !m.Learner && m.Started() {
		return false
	}
	i := slices.IndexFunc(earlier, func(p cluster.Progress) bool { return p.ID == m.ID })
	if i < 0 {
		return true
	}
	was := earlier[i]
	is := v.Progress(m)
	advanced := !was.CaughtUp && (is.CaughtUp || is.AppliedIndex > was.AppliedIndex)
	return advanced || is.Started && !was.Started
}
