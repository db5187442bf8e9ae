package learner

import (
	"regexp"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// mayJoin guards every step up to the addition of the learner, so that no member is taken out that could not come back.
func (j *Joiner) mayJoin(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Join.Host)
	if !view.WasRead(h) {
		return etcd.RefusingJoin(step, etcd.RefuseUnread(h))
	}
	d := engine.FirstRefusal(j.Guard(s, step), etcd.DataIsMounted(s, h), etcd.UnderClusterCA(s, h))
	for _, guard := range []func(*engine.State, *cluster.Host, plan.Step) plan.Decision{
		etcd.PeersAreWell, j.couldStartAsLearner, isOfThisCluster, clusterWouldAccept, noOtherIsOut,
	} {
		if d.Goes() {
			d = guard(s, h, step)
		}
	}
	return etcd.RefusingJoin(step, d)
}

func isOfThisCluster(s *engine.State, h *cluster.Host, _ plan.Step) plan.Decision {
	switch {
	case h.Distribution != s.Distribution.Name || h.Unaudited != "":
		return engine.Refuse(plan.RefusedSplit, "it has another kind of control plane").Remedy(engine.CorrectInventory)
	case !s.SharesCA(h):
		return engine.Refuse(plan.RefusedNextStart, "it does not have the cluster's etcd CA").
			Remedy("give it certificates from that CA first, or correct the inventory")
	}
	return etcd.HasNoOtherPeers(s, h)
}

// plainName matches a name that needs no quoting in initial-cluster, whatever the format of the file.
var plainName = regexp.MustCompile(`^[\w.-]+$`)

// clusterWouldAccept must come after [etcd.PeersAreWell], which makes sure that every peer has a host.
func clusterWouldAccept(s *engine.State, h *cluster.Host, _ plan.Step) plan.Decision {
	if len(s.Alarms) > 0 {
		return engine.Refuse(plan.RefusedAlarm, "etcd has raised %s", s.Alarms[0].Kind).Remedy("clear the alarm first")
	}
	names := []string{view.NextName(h)}
	for _, m := range s.Members {
		if m.Host != h {
			names = append(names, m.Name)
		}
	}
	for i, name := range names {
		if !plainName.MatchString(name) || slices.Contains(names[:i], name) {
			return engine.Refuse(plan.RefusedName, "the name %q cannot stand in initial-cluster", name).
				Remedy("give each member its own name of letters, digits, dots and dashes")
		}
	}
	return versionsFit(s, h)
}

// versionsFit refuses a host whose etcd is of an older minor release than that of all its peers, as in a half-done upgrade.
// Once its old member is removed, the cluster moves to the new version, and rejects that etcd.
func versionsFit(s *engine.State, h *cluster.Host) plan.Decision {
	if m := s.PeerThat(h, func(m *view.Member) bool { return isOlder(m.Host.Etcd.Status.Version, "3.4.0") }); m != nil {
		return engine.Refuse(plan.RefusedUnsupported, "%s runs etcd %s, which has no learners", m, m.Host.Etcd.Status.Version).
			Remedy("upgrade etcd first")
	}
	accepts := func(m *view.Member) bool {
		peer := m.Host.Etcd
		return !isOlder(h.Etcd.Status.Version, peer.Status.Version) && !isOlder(h.Etcd.Settings.Image, peer.Settings.Image)
	}
	if s.PeerThat(h, accepts) == nil {
		return engine.Refuse(plan.RefusedVersionSkew, "all its peers run a later minor release of etcd").Remedy("give it that release first")
	}
	return engine.Go()
}

func isOlder(a, b string) bool { return etcd.MinorOf(a) != 0 && etcd.MinorOf(a) < etcd.MinorOf(b) }

// noOtherIsOut refuses to remove a healthy voter while an earlier join is unfinished, even one of another plan.
// Whatever kept that host from joining would keep this one out too.
func noOtherIsOut(s *engine.State, h *cluster.Host, _ plan.Step) plan.Decision {
	for _, other := range s.InReach() {
		if other.Unfinished != nil && s.MemberOn(other) == nil && s.MemberOn(h).IsHealthy() {
			return engine.Refuse(plan.RefusedJoinBlocked, "an earlier run has taken %s out, and has not brought it back", other.ID).
				Remedy("first run `%s`, or take it out of the inventory", s.Command(plan.Request{Play: plan.Rejoin, Host: other.ID}))
		}
	}
	return engine.Go()
}

// IsStopped permits a change to the host that joins only if nothing runs there, or would at the next boot.
func (j *Joiner) IsStopped(s *engine.State, step plan.Step) plan.Decision {
	if h := s.Host(step.Join.Host); !etcd.IsFenced(h) {
		return engine.Refuse(plan.RefusedLiveMember, "refusing to %s: %s or its etcd runs on %s, or would at the next boot",
			engine.Describe(step), j.Unit.Program, view.NameOf(h)).Remedy("apply again").MayClear()
	}
	return engine.Go()
}

func (j *Joiner) mayChangeStopped(s *engine.State, step plan.Step) plan.Decision {
	return engine.FirstRefusal(j.mayJoin(s, step), j.IsStopped(s, step))
}

// hasNoMember must come after mayJoin, which makes sure that a quorum has given the list.
func hasNoMember(s *engine.State, step plan.Step) plan.Decision {
	if m := s.MemberAt(step.Join.Host); m != nil {
		return engine.Refuse(plan.RefusedLiveMember, "refusing to %s: %s has the member %s", engine.Describe(step), step.Join.Host, m).
			Remedy(engine.Replan).MayClear()
	}
	return engine.Go()
}

func helperIsHealthy(s *engine.State, step plan.Step) plan.Decision {
	if !s.MemberAt(step.Helper).IsHealthy() {
		return engine.Refuse(plan.RefusedUnseen, "refusing to %s: the member on %s is not healthy", engine.Describe(step), step.Helper).
			Remedy(engine.BringVoterBack).MayClear()
	}
	return engine.Go()
}
