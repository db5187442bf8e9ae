package learner

import (
	"net/netip"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// couldStart judges the next start of a host that has settings for etcd.
func (j *Joiner) couldStart(s *engine.State, h *cluster.Host) plan.Decision {
	switch settings, own := h.Etcd.Settings, s.MemberOn(h); {
	case view.ServiceOf(h).Init == "":
		return engine.Refuse(plan.RefusedNextStart, "systemd has no %s service there", j.Unit.Service(h).Name).Remedy("install that first")
	case len(settings.PeerURLs) == 0:
		return engine.Refuse(plan.RefusedNextStart, "it has no settings that give etcd a peer URL").Remedy("%s", j.SetUp)
	case h.Service.NeedsReload && h.Unfinished == nil:
		// A run that was cut off may have edited the unit, and its step then loads it.
		return etcd.UnitIsLoaded(h)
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
// On a host without a write-ahead log, NextDataDir is the folder in which etcd would look for that log.
func keepsDataDir(h *cluster.Host) plan.Decision {
	dir, next := h.Etcd.DataDir, h.Etcd.Settings.NextDataDir
	if h.Etcd.Settings.OtherPathInPod {
		return engine.Refuse(plan.RefusedNextStart, "etcd's pod on %s has its data or its log under another path than the host", h.ID).
			Remedy("in %s, set the volume's mountPath and etcd's flag to the host's path; the data is in %s", h.Etcd.Settings.File, dir)
	}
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

// serviceRuns is false for a service that is active only because systemd keeps trying to start it.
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
		return refusePeerURL(h)
	}
	return engine.Go()
}

func refusePeerURL(h *cluster.Host) plan.Decision {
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
