package plain

import (
	"cmp"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

const startTakes = 3 * time.Second

func serviceOf(h *cluster.Host) op.Service { return op.Service{Init: h.Service.Init, Name: "etcd"} }

var starter = etcd.Starter{
	Program: "etcd",
	// The unit counts as started only once its member has quorum, which may take the next host's start.
	Service: func(h *cluster.Host) op.Service {
		return op.Service{Init: h.Service.Init, Name: "etcd", NoBlock: true}
	},
	Guard:   nextStartKeepsData,
	IsUp:    func(*cluster.Host) bool { return true },
	Project: func(*engine.State, *view.Member) {},
	Note:    func(*engine.Planner, []cluster.HostID) {},
	Takes:   startTakes,
}

var rolling = etcd.Rolling{
	Service:   func(h *cluster.Host) cluster.Service { return h.Service },
	ServiceOp: serviceOf,
	Start:     func(h *cluster.Host) cluster.StartID { return h.Service.Start },
	Starting:  func(*cluster.Host) string { return "" },
	Failed:    etcd.FailedStart,
	Guard:     unitRunsEtcd,
	NextStart: nextStartKeepsMember,
	Restart:   func(h *cluster.Host) op.Op { return op.Restart{Service: serviceOf(h)} },
	Pods:      func(*cluster.Host) *op.RestartPods { return nil },
	Files: func(h *cluster.Host) []string {
		return slices.Compact([]string{h.Etcd.Settings.File, serviceOf(h).UnitFile()})
	},
	Node:    func(*cluster.Host) string { return "" },
	Kubectl: func(*cluster.Host) op.Kubectl { return op.Kubectl{} },
	Impact:  engine.Impact{Takes: startTakes, Guessed: true, Stops: true},
	NoAPI:   true,
}

func unitRunsEtcd(_ *engine.State, m *view.Member) plan.Decision {
	if !m.Host.Service.Active || m.Host.Service.Start == "" {
		return engine.Refuse(plan.RefusedNextStart, "its etcd was not started by etcd.service, so nothing would start it again").
			Remedy("restart it by hand")
	}
	return engine.Go()
}

// nextStartKeepsData refuses a start that would not find the member's data.
// No other setting is checked, since an etcd that has its log ignores every --initial flag.
func nextStartKeepsData(s *engine.State, h *cluster.Host) plan.Decision {
	switch settings := h.Etcd.Settings; {
	case h.Service.NeedsReload:
		return etcd.UnitIsLoaded(h)
	case settings.NextDataDir != "" || !h.Etcd.HasData:
		return engine.Refuse(plan.RefusedNextStart, "its next start would look for its data in %s, and could found a new cluster",
			cmp.Or(settings.NextDataDir, h.Etcd.DataDir)).Remedy("correct %s first", settings.File)
	}
	return etcd.NextStartWouldWork(s, h)
}

func nextStartKeepsMember(s *engine.State, m *view.Member, _ plan.Rolling) plan.Decision {
	if settings := m.Host.Etcd.Settings; settings.PeerAddress != "" && !m.At(settings.PeerAddress) {
		return engine.Refuse(plan.RefusedNextStart, "%s would start %s at %s, and its peers know it at %s",
			settings.File, m, settings.PeerAddress, m.PeerAddress()).Remedy("correct that file, or run `etcdctl member update`")
	}
	return nextStartKeepsData(s, m.Host)
}
