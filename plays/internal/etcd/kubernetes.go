package etcd

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

// These two actions have a rule of their own on each distribution that has them.
const (
	// ActionDeleteObject deletes a Kubernetes resource that a member leaves behind.
	ActionDeleteObject spec.Action = "delete-object"
	// ActionSetAside moves a member's data out of the way, and keeps it.
	ActionSetAside spec.Action = "set-aside"
)

// MayCallAPI guards every step that goes through the Kubernetes API of its host.
func MayCallAPI(s *engine.State, step spec.Step) engine.Decision {
	what := engine.Describe(step)
	if step.Action == ActionDeleteObject {
		what = "delete " + step.Resource.String()
	}
	switch {
	case step.When == "" && s.NoMemberOn(s.Host(step.Host)):
		// Had anyone but this plan removed that member, the cluster would have drifted.
		return HelperTakenOut(step)
	case !s.MemberAt(step.Host).IsHealthy():
		return engine.Refuse(spec.RefusedUnseen, "refusing to %s: the member on %s is not healthy", what, step.Host).
			Remedy("bring that voter back, or make a new plan").MayClear()
	case !s.APIAnswered():
		return engine.Refuse(spec.RefusedUnseen, "refusing to %s: the Kubernetes API does not answer", what).
			Remedy("bring it back, then apply again").MayClearAfterStart()
	}
	return engine.Go()
}

// HelperTakenOut skips a step that a resume meets again after its host has gone.
func HelperTakenOut(step spec.Step) engine.Decision {
	return engine.Skip("%s, on which this was to run, has been taken out by a later step", step.Host)
}

// DataPaths are the folders from which etcd would take itself for an old member.
// The data directory itself may be a mount point, and stays.
func DataPaths(h *cluster.Host) (paths []string) {
	if h.Etcd.WALDir != "" {
		paths = append(paths, h.Etcd.WALDir)
	}
	if h.Etcd.HasData || h.Etcd.Remains {
		paths = append(paths, h.Etcd.DataDir+"/member")
	}
	return paths
}

// SetAsideRule is that action's rule, for the paths that are still in the way on a host.
func SetAsideRule(judge func(*engine.State, spec.Step) engine.Decision, paths func(*engine.State, *cluster.Host) []string) engine.Rule {
	return engine.Rule{
		Judge: judge,
		Op:    func(s *engine.State, step spec.Step) op.Op { return op.SetAside{Paths: paths(s, s.Host(step.Host))} },
		Pending: func(s *engine.State, step spec.Step) string {
			if h := s.Host(step.Host); !view.WasRead(h) || len(paths(s, h)) > 0 {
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
