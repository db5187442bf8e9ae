package k0s

import (
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// actionAwaitCerts waits until all renewed hosts serve. A host that was renewed while there was no quorum could not be confirmed then.
const actionAwaitCerts plan.Action = "await-certs"

func init() {
	part.AddRule(actionAwaitCerts, engine.Waiting(op.Wait{}, engine.Rule{
		Pending: pendingCerts,
		Failed:  func(s *engine.State, step plan.Step) string { return s.FailedStart("", step.Awaits...) },
		Effect:  engine.Says("the controllers are healthy, and serve the new certificates"),
		Within:  op.Startup,
		Needs:   etcd.NeedsServed,
		Impact:  engine.Impact{Takes: controller.StartTakes},
	}))
}

func pendingCerts(s *engine.State, step plan.Step) string {
	for _, id := range step.Awaits {
		h := s.Host(id)
		if !view.WasRead(h) || h.K0s.Version == "" {
			return "k0s on " + string(id) + " does not answer"
		}
		if pending := etcd.PendingAsServed(s, h); pending != "" {
			return pending
		}
	}
	return ""
}
