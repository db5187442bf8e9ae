package learner

import (
	"fmt"
	"net/netip"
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
		return etcd.RefuseUnread(h).Refusing("%s %s", etcd.JoinVerb(step), step.Join.Host)
	}
	d := engine.FirstRefusal(j.Guard(s, step), etcd.DataIsMounted(s, h), etcd.UnderClusterCA(s, h))
	for _, guard := range []func(*engine.State, *cluster.Host, plan.Step) plan.Decision{
		etcd.PeersAreWell, j.couldStartAsLearner, isOfThisCluster, clusterWouldAccept, noOtherIsOut,
	} {
		if d.Goes() {
			d = guard(s, h, step)
		}
	}
	return d.Refusing("%s %s", etcd.JoinVerb(step), h.ID)
}

// couldStart judges the next start of a host that has settings for etcd.
func (j *Joiner) couldStart(s *engine.State, h *cluster.Host) plan.Decision {
	switch settings, own := h.Etcd.Settings, s.MemberOn(h); {
	case view.ServiceOf(h).Init == "":
		return engine.Refuse(plan.RefusedNextStart, "systemd has no %s service there", j.Unit.Service(h).Name).Remedy("install that first")
	case len(settings.PeerURLs) == 0:
		return engine.Refuse(plan.RefusedNextStart, "it has no settings that give etcd a peer URL").Remedy("%s", j.SetUp)
	case h.Service.NeedsReload && h.Unfinished == nil:
		// A run that was cut off may have edited the unit, and its step then loads it.
		return engine.Refuse(plan.RefusedNextStart, "its unit has been edited and not loaded, so muster cannot check what it would start").
			Remedy("run `systemctl daemon-reload` there first")
	case !keepsDataDir(h).Goes():
		return keepsDataDir(h)
	case own.IsHealthy() && !slices.Contains(settings.PeerURLs, own.PeerURL()):
		// A member with a log takes its URL from the cluster, so the setting may have been wrong for years.
		return engine.Refuse(plan.RefusedNextStart, "its member works at %s, and %s has %s", own.PeerURL(), settings.File, settings.PeerURLs[0]).
			Remedy("correct initial-advertise-peer-urls there first")
	case view.LacksAddress(h, addressOf(h)):
		return engine.Refuse(plan.RefusedNextStart, "%s has the address %s, which the host does not have", settings.File, addressOf(h)).
			Remedy("give the host that address back first")
	case view.EtcdCertsUnusable(h):
		return engine.Refuse(plan.RefusedNextStart, "a certificate of its etcd is out of date").Remedy("renew its certificates first")
	}
	return etcd.NextStartWouldWork(s, h)
}

// keepsDataDir refuses a host whose next start would not use the folder that muster reads and changes.
// A host without a log names the folder that it would look for one in.
func keepsDataDir(h *cluster.Host) plan.Decision {
	dir, next := h.Etcd.DataDir, h.Etcd.Settings.NextDataDir
	if next == "" || next == dir || next == dir+"/member/wal" || h.Etcd.NoLog && h.Etcd.Settings.SeparateLog {
		return engine.Go()
	}
	return engine.Refuse(plan.RefusedNextStart, "muster has read %s on %s, and etcd's next start would use %s", dir, h.ID, next).
		Remedy("make %s name only the folder that has the data", h.Etcd.Settings.File)
}

// kubeletWorks refuses to end a static pod that has outlived its kubelet, since nothing may be able to start it again.
// It is asked at planning only, because the play's own stop passes through that state.
func kubeletWorks(h *cluster.Host) plan.Decision {
	if h.Distribution == cluster.Kubeadm && h.Etcd.Running && !serviceRuns(h) {
		return engine.Refuse(plan.RefusedNextStart, "no kubelet runs on %s, so nothing would start its pods again", h.ID).
			Remedy("start the kubelet there first")
	}
	return engine.Go()
}

// serviceRuns is false of a service that systemd keeps starting in vain.
func serviceRuns(h *cluster.Host) bool {
	return view.ServiceOf(h).Active && view.ServiceOf(h).Start != ""
}

func isLoopback(address string) bool {
	ip, _ := netip.ParseAddr(address)
	return ip.IsLoopback() || address == "localhost"
}

func addressOf(h *cluster.Host) string {
	return cluster.Member{PeerURLs: h.Etcd.Settings.PeerURLs}.PeerAddress()
}

func isEditable(h *cluster.Host) plan.Decision {
	if why := h.Etcd.Settings.Uneditable; why != "" {
		return engine.Refuse(plan.RefusedNextStart, "muster cannot set initial-cluster on %s, since %s", h.ID, why).Remedy("change that first")
	}
	return engine.Go()
}

func (j *Joiner) couldStartAsLearner(s *engine.State, h *cluster.Host, _ plan.Step) plan.Decision {
	if d := engine.FirstRefusal(j.couldStart(s, h), isEditable(h), runsUnderItsService(h), etcd.PeersWouldReconnect(s, h)); !d.Goes() {
		return d
	}
	settings := h.Etcd.Settings
	misses := func(m *view.Member) bool {
		return slices.Contains(settings.PeerURLs, m.PeerURL()) || isLoopback(addressOf(h)) && !isLoopback(m.PeerAddress())
	}
	if s.PeerThat(h, misses) != nil {
		return refuseURL(h)
	}
	return engine.Go()
}

func refuseURL(h *cluster.Host) plan.Decision {
	return engine.Refuse(plan.RefusedNextStart, "its peers could not find %s at %s", h.ID, h.Etcd.Settings.PeerURLs[0]).
		Remedy("correct initial-advertise-peer-urls in %s there first", h.Etcd.Settings.File)
}

// runsUnderItsService refuses an etcd that no stop would end. A static pod is ended with or without its kubelet.
func runsUnderItsService(h *cluster.Host) plan.Decision {
	if h.Distribution == cluster.PlainEtcd && h.Etcd.Running && !h.Service.Active && !h.Service.Stopping {
		return engine.Refuse(plan.RefusedLiveMember, "the etcd on %s was not started by etcd.service", h.ID).Remedy("end it by hand first").
			MayClear()
	}
	return engine.Go()
}

func isOfThisCluster(s *engine.State, h *cluster.Host, _ plan.Step) plan.Decision {
	hasOtherPeers := len(h.Etcd.Members) > 1 && !s.FollowsOurMembers(h)
	switch {
	case h.Distribution != s.Distribution.Name || h.Unaudited != "":
		return engine.Refuse(plan.RefusedSplit, "it has another kind of control plane").Remedy(engine.CorrectInventory)
	case !s.SharesCA(h):
		return engine.Refuse(plan.RefusedNextStart, "it does not have the cluster's etcd CA").
			Remedy("give it certificates from that CA first, or correct the inventory")
	case s.IsForeign(h) && !s.IsStale(h) && (hasOtherPeers || h.Etcd.Running && !view.Answers(h)):
		return engine.Refuse(plan.RefusedSplit, "it may be a member of another cluster with more hosts").
			Remedy("correct the inventory, or take it out of that cluster first")
	}
	return engine.Go()
}

// plainName can stand in initial-cluster, in any file.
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

// versionsFit allows for an upgrade that is half done. Once the last old member is out, the cluster moves to the new version,
// and turns that host away.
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

// release finds a version by itself, in a line of --version, or in the tag of an image.
var release = regexp.MustCompile(`(?:^|[: ])v?\d+\.(\d+)\.\d+[^/]*$`)

// MinorOf is 0 if the text has no version.
func MinorOf(text string) (minor int) {
	if match := release.FindStringSubmatch(text); match != nil {
		// The pattern lets only digits through.
		_, _ = fmt.Sscan(match[1], &minor)
	}
	return minor
}

func isOlder(a, b string) bool { return MinorOf(a) != 0 && MinorOf(a) < MinorOf(b) }

// noOtherIsOut takes no healthy voter out while an earlier join is unfinished, even one of another plan.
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
