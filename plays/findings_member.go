package plays

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
)

func (r *roll) memberFindings() []Finding {
	var found []Finding
	for _, m := range r.members {
		if code, message := r.presence(m); code != "" {
			f := r.memberFinding(code, m, message)
			if code == MemberDown && m.host.Etcd.Running {
				f.Command, f.Remedy = "", "Mend the network between the peers (port 2380), and look at etcd's log there."
			}
			if code == LearnerStuck && r.distribution() == cluster.Kubeadm {
				f.Message += "; " + r.kubeadmHint(m)
			}
			found = append(found, f)
		}
	}
	return found
}

// presence says whether a member is there. The code is empty if it is, if it
// is still joining, or if that cannot be told.
func (r *roll) presence(m *member) (Code, string) {
	switch {
	case r.joining(m):
		return "", ""
	case m.Learner && r.stuck(m) != "":
		return LearnerStuck, r.stuck(m)
	case !m.Started():
		return MemberUnstarted, fmt.Sprintf("added as a voter at %s and never started", m.PeerURL())
	case m.host == nil && m.heard && !r.unseatedHostUnread():
		return MemberNotInInventory, fmt.Sprintf("its peers hear it at %s, but no host of the inventory is there", m.PeerURL())
	case m.Learner || m.health != cluster.Unhealthy:
		return "", ""
	case r.dispossessed(m) && r.listsOurs(m.host):
		return MemberGhost, fmt.Sprintf("still a voter, but %s runs it on other data", m.host.ID)
	case r.dispossessed(m):
		return MemberGhost, fmt.Sprintf("still a voter, but %s no longer has its data, and no peer hears it", m.host.ID)
	case !r.holds(m.host) && r.mayBeGone(m) && !r.mayBeOnSomeHost(m):
		return MemberGhost, fmt.Sprintf("still a voter, but its host cannot be found, and no peer hears it at %s", m.PeerURL())
	case !r.holds(m.host):
		return "", ""
	case !m.host.Etcd.Running:
		return MemberDown, describeDown(m.host)
	case r.confirmed && !m.host.Etcd.Linearizable:
		return MemberDown, fmt.Sprintf("etcd runs on %s but is cut off from the majority: %s",
			m.host.ID, cmp.Or(m.host.Etcd.Problem, "no answer"))
	}
	return "", ""
}

func (r *roll) mayBeOnSomeHost(m *member) bool {
	return slices.ContainsFunc(r.holders, func(h *cluster.Host) bool { return r.possibleMember(h) == m })
}

func (r *roll) homeUnread(m *member) bool {
	return m.host != nil && m.host.Failure != nil || m.host == nil && r.unseatedHostUnread()
}

// unseatedHostUnread reports whether a host that muster could not read may be
// the home of a member with no known host.
func (r *roll) unseatedHostUnread() bool {
	return slices.ContainsFunc(r.controllers(), func(h *cluster.Host) bool {
		return h.Failure != nil && r.memberOn(h) == nil
	})
}

// mayBeGone is false where the member's host, or one that may be it, turned
// muster away. A host that refuses a key or a login is not dead.
func (r *roll) mayBeGone(m *member) bool {
	absent := []cluster.Cause{cluster.CauseDNS, cluster.CauseRoute, cluster.CauseRefused, cluster.CauseTimeout}
	return !slices.ContainsFunc(r.controllers(), func(h *cluster.Host) bool {
		candidate := h == m.host || m.host == nil && r.memberOn(h) == nil
		return candidate && h.Failure != nil && (h.Hostname != "" || !slices.Contains(absent, h.Failure.Cause))
	})
}

// Unsettled gives the progress of every learner and unstarted voter. If there
// is any, look again after a while and put this in the new look's Earlier:
// one look cannot tell joining from stuck.
func Unsettled(obs *cluster.Observation) []cluster.Progress {
	r := callRoll(obs)
	var unsettled []cluster.Progress
	for _, m := range r.members {
		if m.Learner || !m.Started() {
			unsettled = append(unsettled, r.progress(m))
		}
	}
	return unsettled
}

func (r *roll) progress(m *member) cluster.Progress {
	p := cluster.Progress{ID: m.ID, Started: m.Started()}
	if !r.holds(m.host) || !answers(m.host) {
		return p
	}
	var newest uint64
	for _, h := range r.holders {
		newest = max(newest, h.Etcd.Status.AppliedIndex)
	}
	// etcd promotes a learner that has nine tenths of the leader's log.
	applied := m.host.Etcd.Status.AppliedIndex
	if p.CaughtUp = applied >= newest-newest/10; !p.CaughtUp {
		p.AppliedIndex = applied
	}
	return p
}

// joining reports whether a learner or an unstarted voter is new, or has come
// further since the earlier look.
func (r *roll) joining(m *member) bool {
	if !m.Learner && m.Started() {
		return false
	}
	i := slices.IndexFunc(r.obs.Earlier, func(p cluster.Progress) bool { return p.ID == m.ID })
	if i < 0 {
		return true
	}
	was, is := r.obs.Earlier[i], r.progress(m)
	return is.Started && !was.Started || is.CaughtUp && !was.CaughtUp || !was.CaughtUp && is.AppliedIndex > was.AppliedIndex
}

// stuck says how a learner that is not joining is stuck. It is empty for one
// that may be advancing out of muster's sight.
func (r *roll) stuck(m *member) string {
	switch p := r.progress(m); {
	case !p.Started:
		return fmt.Sprintf("added as a learner at %s and never started", m.PeerURL())
	case p.CaughtUp:
		return "the learner has caught up and is not being promoted"
	case p.AppliedIndex > 0 || m.health == cluster.Unhealthy && !m.heard:
		return "the learner has started but is not advancing"
	}
	return ""
}
