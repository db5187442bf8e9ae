package rebuild

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/leave"
)

// ActionFence stops and disables k0s on a host of the old cluster, whatever that costs in quorum.
const ActionFence plan.Action = "fence"

func init() {
	rule := leave.StopRule(judgeFence, func(*engine.State, plan.Step) cluster.Work { return cluster.Recovery })
	rule.Pending = pendingFence
	rule.Project = projectFence
	rule.Impact.WayBack = "enable and start k0s there again"
	addRebuildRule(ActionFence, rule)
}

func judgeFence(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	switch h := s.Host(step.Host); {
	case isFenced(h) || isNew(h, r):
		return engine.Done("the old k0s is stopped there already")
	case r.Snapshot == nil && !s.Host(r.First).Etcd.HasData:
		return engine.Refuse(plan.RefusedDrift, "refusing to stop %s: %s no longer has its data", h.ID, r.First).Remedy(engine.Replan)
	case h.Service.Init == "":
		return engine.Refuse(plan.RefusedNoCure, "cannot stop %s: neither systemd nor OpenRC runs its k0s", h.ID).
			Remedy("stop it by hand, then apply again")
	}
	return engine.Go()
}

func pendingFence(s *engine.State, step plan.Step) string {
	if pending := leave.PendingStop(s, step); pending != "" || !s.Host(step.Host).Etcd.Running {
		return pending
	}
	return "an etcd still runs there, though k0s has stopped; end it by hand"
}

func projectFence(s *engine.State, step plan.Step) {
	leave.ProjectStop(s, step)
	h := s.Host(step.Host)
	h.K0s.Version = ""
	h.Vitals.API = ""
}
