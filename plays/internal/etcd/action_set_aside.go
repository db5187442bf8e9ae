package etcd

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionSetAside moves a member's data out of the way, and keeps it. Each distribution has its own guard for it.
const ActionSetAside plan.Action = "set-aside"

// SetAsideRule returns the rule of [ActionSetAside]. paths lists what has yet to be moved on the step's host.
func SetAsideRule(judge engine.Guard, paths func(*engine.State, plan.Step) []string) engine.Rule {
	return engine.Rule{
		Judge: judge,
		Op:    func(s *engine.State, step plan.Step) op.Op { return op.SetAside{Paths: paths(s, step)} },
		Pending: func(s *engine.State, step plan.Step) string {
			if !view.WasRead(s.Host(step.Host)) || len(paths(s, step)) > 0 {
				return "the old data is not seen to be out of the way"
			}
			return ""
		},
		Effect: engine.Says("the old data is out of the way"),
		Impact: engine.Impact{
			WayBack: "the old data is renamed and kept, though it cannot join again",
		},
	}
}

// DataPaths lists the folders with which etcd would start as its old member.
// The data directory itself is not listed, since it may be a mount point.
func DataPaths(h *cluster.Host) (paths []string) {
	if h.Etcd.WALDir != "" {
		paths = append(paths, h.Etcd.WALDir)
	}
	if h.Etcd.HasData || h.Etcd.Remains {
		paths = append(paths, h.Etcd.DataDir+"/member")
	}
	return paths
}
