package kubeadm

import (
	"cmp"
	"time"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// actionRestartPods restarts the static pods of a healthy voter.
const actionRestartPods plan.Action = "restart-pods"

var restartImpact = engine.Impact{Takes: time.Minute, Guessed: true, Stops: true}

func init() {
	part.AddRule(actionRestartPods, engine.Rule{
		Judge:   judgeRestartPods,
		Op:      func(s *engine.State, step plan.Step) op.Op { return staticPodsOf(s.Host(step.Host)) },
		Pending: pendingPods,
		Failed:  failedPod,
		Note:    etcd.ChangesMadeLive,
		Effect:  engine.Says("the member is healthy, and etcd and the API server serve the new certificates"),
		Within:  op.Startup,
		Needs: func(step plan.Step, needs *op.Needs) {
			etcd.NeedsServed(step, needs)
			etcd.NeedsValidation(step, needs)
			needs.Readiness = true
		},
		Impact: restartImpact,
	})
}

func judgeRestartPods(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	m := s.MemberOn(h)
	switch {
	case !view.WasRead(h):
		return engine.Refuse(plan.RefusedUnseen, "refusing to restart the pods of %s: it could not be read", step.Host).
			Remedy("let muster reach that host").MayClear()
	case pendingPods(s, step) == "":
		return engine.Done("the pods have been restarted since the plan was made")
	case !m.IsHealthy() || h.Vitals.Process.Start != step.Start && !h.Vitals.OldCertsLoaded:
		// The restart of a run that was killed may be under way.
		return engine.Refuse(plan.RefusedUnseen, "refusing to restart the pods of %s: %s", view.NameOf(h), pendingPods(s, step)).
			Remedy(engine.SeeAudit).MayClearAfterStart()
	case h.Vitals.Process.Start == "" || h.Pod.Manifest == "":
		return engine.Refuse(plan.RefusedUnseen, "refusing to restart the pods of %s: etcd is not a static pod there", view.NameOf(h)).
			Remedy("restart its control plane by hand")
	}
	if d := engine.FirstRefusal(etcd.NextStartWouldWork(s, h), etcd.NamedFilesAreThere(h), etcd.PeersWouldReconnect(s, h)); !d.Goes() {
		return d.Refusing("restart the pods of %s", view.NameOf(h))
	}
	d := etcd.MayTakeDown(s, m, step.Outage).Refusing("restart the pods of %s", view.NameOf(h))
	if d.Patience == plan.Brief {
		// A peer whose certificates had expired may still be waiting for its kubelet.
		d = d.MayClearAfterStart()
	}
	return d
}

func pendingPods(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	switch {
	case !view.WasRead(h) || !s.MemberOn(h).IsHealthy():
		return "the member is not healthy"
	case h.Vitals.Process.Start == step.Start || h.Vitals.OldCertsLoaded:
		return "the pods have not restarted"
	}
	// An API server that is shutting down has read the new certificate too, and still presents it.
	return cmp.Or(etcd.PendingAsServed(s, h), startingPods(h))
}

func failedPod(s *engine.State, step plan.Step) string {
	if h := s.Host(step.Host); view.WasRead(h) && view.CauseOf(h) != view.NotFailing {
		return view.DescribeExit(h)
	}
	return ""
}
