package kine

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// actionStart starts a controller without a member, and waits until it serves.
const actionStart plan.Action = "start-k0s"

func init() { Part.AddRule(actionStart, startRule(judgeStart)) }

// PlanStart is the PlanFunc of repair and restore-quorum.
func PlanStart(p *engine.Planner) {
	for _, h := range slices.Clone(p.Memberless) {
		if view.IsDown(h) {
			p.Try(plan.Step{
				Action: actionStart, Host: h.ID, Start: h.Service.Start,
				Finding: plan.ControllerDown, Reason: etcd.DescribeDownController(h),
			})
		}
	}
}

func startRule(judge engine.Guard) engine.Rule {
	return engine.Rule{
		Judge:   judge,
		Op:      startOp,
		Pending: notStarted,
		Failed:  etcd.FailedStart,
		Project: projectStart,
		Effect:  engine.Says("k0s runs, and its API server is ready"),
		Within:  op.Startup,
		Needs:   needsOfHost,
		Impact:  engine.Impact{Takes: controller.StartTakes, WayBack: "stop k0s there again"},
	}
}

// startOp only waits where a run that was killed has just started the controller.
func startOp(s *engine.State, step plan.Step) op.Op {
	h := s.Host(step.Host)
	start := op.Resume{Service: op.K0sService(h), Enabled: !mustBeEnabled(h, step), Running: h.Service.Active && !view.IsDown(h)}
	switch {
	case start.Enabled && start.Running:
		return op.Wait{}
	case step.Database == nil || !step.Database.Enabled:
		return op.Restart{Service: start.Service}
	}
	return start
}

// mustBeEnabled reports whether a defrag or a restore has left the service disabled, whoever has started it since.
func mustBeEnabled(h *cluster.Host, step plan.Step) bool {
	return step.Database != nil && step.Database.Enabled && !h.Service.Enabled
}

func notStarted(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	if notServing(h) == "" && mustBeEnabled(h, step) {
		return "its service is not enabled"
	}
	return notServing(h)
}

func needsOfHost(step plan.Step, needs *op.Needs) {
	needs.Validate = append(needs.Validate, step.Host)
	needs.Lock = append(needs.Lock, step.Host)
	needs.Readiness = true
}

func notServing(h *cluster.Host) string {
	switch {
	case !view.WasRead(h):
		return "the host cannot be read" + view.WhyUnread(h)
	case h.K0s.Version == "":
		return "k0s has not finished starting"
	case !view.Serves(h):
		return etcd.DescribeNotReady(h)
	}
	return ""
}

func projectStart(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	h.Service.Active = true
	h.Service.Enabled = h.Service.Enabled || mustBeEnabled(h, step)
	h.Service.Start = "planned"
	h.K0s.Version = h.K0s.DiskVersion
	h.K0s.Kine.Running = h.K0s.Storage == cluster.Kine
	h.Vitals.API = cluster.Ready
	h.Vitals.Exit = cluster.Exit{}
}

func judgeStart(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case !view.WasRead(h):
		return engine.OutOfReach("%s is unreachable", step.Host).MayClear()
	case notStarted(s, step) == "":
		return engine.Done("k0s runs there already")
	default:
		return engine.FirstRefusal(isNotRestoring(h), etcd.StartMayHelp(s, h), mayStart(s, h)).Refusing("start %s", h.ID)
	}
}

func isNotRestoring(h *cluster.Host) plan.Decision {
	if h.Unfinished != nil && !h.Service.Active {
		return engine.Refuse(plan.RefusedBusy, "a restore has stopped it, and was cut off").
			Remedy("apply its plan again or, to keep the data that is there now, enable and start k0s by hand")
	}
	return engine.Go()
}

func mayStart(s *engine.State, h *cluster.Host) plan.Decision {
	switch {
	case !slices.Contains(s.Memberless, h):
		return engine.Refuse(plan.RefusedDrift, "k0s there is now set to run an etcd").Remedy(engine.SeeAudit)
	case h.Service.Init == "":
		return engine.Refuse(plan.RefusedNoCure, "neither systemd nor OpenRC has a k0scontroller service there").Remedy("start k0s by hand")
	}
	return engine.FirstRefusal(controller.MayComeUp(s, h), etcd.UnderOneCA(s, h), etcd.NoUpgradeUnderWay(s))
}
