package rebuild

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// ActionFence stops and disables the service on a host of the old cluster, whatever that costs in quorum.
const ActionFence plan.Action = "fence"

func (b *Rebuilder) fenceRule() engine.Rule {
	rule := b.Unit.StopRule(b.judgeFence, func(*engine.State, plan.Step) cluster.Work { return cluster.Recovery })
	rule.Pending = b.Unit.PendingFence
	rule.Project = projectFence
	rule.Impact.WayBack = "enable and start " + b.Unit.Program + " there again"
	return rule
}

func (b *Rebuilder) judgeFence(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	switch h := s.Host(step.Host); {
	case etcd.IsFenced(h) || isNew(h, r):
		return engine.Done("%s of the old cluster is stopped there already", b.Unit.Program)
	case r.Snapshot == nil && !s.Host(r.First).Etcd.HasData:
		return engine.Refuse(plan.RefusedDrift, "refusing to stop %s: %s no longer has its data", h.ID, r.First).Remedy(engine.Replan)
	case view.ServiceOf(h).Init == "":
		return engine.Refuse(plan.RefusedNoCure, "cannot stop %s: neither systemd nor OpenRC runs %s there", h.ID, b.Unit.Program).
			Remedy("stop it by hand, then apply again")
	}
	return engine.Go()
}

func projectFence(s *engine.State, step plan.Step) {
	etcd.ProjectStop(s, step)
	h := s.Host(step.Host)
	h.K0s.Version = ""
	h.Vitals.API = ""
}
