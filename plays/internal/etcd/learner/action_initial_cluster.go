package learner

import (
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// etcd reads its two initial settings only where it has no log. kubeadm's first node has the state "new" and only itself in
// the list, so it founds an empty cluster there. The state is therefore changed before any data moves, while the host is
// fenced. The list can be written only once the learner is added, and must then name every member.
const (
	// actionForbidFounding sets initial-cluster-state to "existing".
	actionForbidFounding plan.Action = "forbid-founding"
	// actionSetInitialCluster sets initial-cluster to the present members.
	actionSetInitialCluster plan.Action = "set-initial-cluster"
)

const forbidFoundingReason = "keep its etcd from ever founding a cluster on an empty folder"

var editImpact = engine.Impact{WayBack: "copy the old file back from " + op.AsideFolder + ".muster-TIME in etcd's data directory"}

func initialClusterOp(h *cluster.Host, members string) op.Op {
	settings := h.Etcd.Settings
	return op.SetInitialCluster{
		Distribution: h.Distribution, File: settings.InitialFile, Form: settings.Form, Members: members,
		EtcdDir: h.Etcd.DataDir, User: settings.User,
	}
}

func forbidFoundingRule(guard engine.Guard) engine.Rule {
	pending := func(s *engine.State, step plan.Step) string {
		if h := s.Host(step.Host); !h.Etcd.Settings.Existing || h.Service.NeedsReload {
			return `its initial-cluster-state is not "existing"`
		}
		return ""
	}
	return engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if pending(s, step) == "" {
				return engine.Done("its etcd can only join")
			}
			return engine.FirstRefusal(guard(s, step), isEditable(s.Host(step.Host)))
		},
		Op:      func(s *engine.State, step plan.Step) op.Op { return initialClusterOp(s.Host(step.Host), "") },
		Pending: pending,
		Project: func(s *engine.State, step plan.Step) { s.Host(step.Host).Etcd.Settings.Existing = true },
		Effect:  engine.Says("without data its etcd can only join"),
		Impact:  editImpact,
	}
}

// cannotFound guards every step that leaves a host without data, or starts it so.
func cannotFound(s *engine.State, step plan.Step) plan.Decision {
	if h := s.Host(step.Join.Host); !h.Etcd.Settings.Existing || h.Vitals.ForcedBy != "" {
		return engine.Refuse(plan.RefusedNextStart, "refusing to %s: by %s, the etcd on %s could found a new cluster",
			engine.Describe(step), h.Etcd.Settings.File, h.ID).Remedy("apply again")
	}
	return engine.Go()
}

// initialCluster names the learner by its settings, since etcd has no name for it before its start.
func initialCluster(s *engine.State, h *cluster.Host) string {
	var entries []string
	for _, m := range s.Members {
		name := m.Name
		if m.Host == h {
			name = view.NextName(h)
		}
		for _, url := range m.PeerURLs {
			entries = append(entries, name+"="+url)
		}
	}
	slices.Sort(entries)
	return strings.Join(entries, ",")
}

func knowsMembers(s *engine.State, h *cluster.Host) bool {
	return s.Confirmed && h.Etcd.Settings.Existing && h.Etcd.Settings.InitialCluster == initialCluster(s, h) && !h.Service.NeedsReload
}

func setInitialClusterRule() engine.Rule {
	return engine.Rule{
		Judge: judgeSetInitialCluster,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return initialClusterOp(h, initialCluster(s, h))
		},
		Pending: func(s *engine.State, step plan.Step) string {
			if !knowsMembers(s, s.Host(step.Host)) {
				return "its initial-cluster is not the list of the members"
			}
			return ""
		},
		Project: func(s *engine.State, step plan.Step) {
			h := s.Host(step.Host)
			h.Etcd.Settings.Existing, h.Etcd.Settings.InitialCluster = true, initialCluster(s, h)
		},
		Effect: engine.Says("its next start joins as the learner"),
		Impact: editImpact,
	}
}

func judgeSetInitialCluster(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	m, d := newMemberOf(s, step)
	switch {
	case !d.Goes():
		return d
	case view.OwnID(h) == m.ID || m.IsHealthy() || knowsMembers(s, h):
		return engine.Done("its etcd knows the members")
	}
	return engine.FirstRefusal(etcd.DataIsMounted(s, h), isEditable(h))
}
