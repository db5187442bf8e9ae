package etcd

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionDeleteObject deletes a Kubernetes resource that a member leaves behind. Each distribution has its own rule for it.
const ActionDeleteObject plan.Action = "delete-object"

// MayCallAPI guards every step that goes through the Kubernetes API of its host.
func MayCallAPI(s *engine.State, step plan.Step) plan.Decision {
	what := engine.Describe(step)
	if step.Action == ActionDeleteObject {
		what = "delete " + step.Resource.String()
	}
	switch {
	case step.When == "" && s.NoMemberOn(s.Host(step.Host)):
		// This plan has removed that member. A removal by anyone else would have been refused as drift.
		return HelperTakenOut(step)
	case !s.MemberAt(step.Host).IsHealthy():
		return engine.Refuse(plan.RefusedUnseen, "refusing to %s: the member on %s is not healthy", what, step.Host).
			Remedy(engine.BringVoterBack).MayClear()
	case !s.APIAnswered():
		return engine.Refuse(plan.RefusedUnseen, "refusing to %s: the Kubernetes API does not answer", what).
			Remedy("bring it back, then apply again").MayClearAfterStart()
	}
	return engine.Go()
}

// HelperTakenOut skips a step whose host a later step of the same plan has removed. Only a resume meets that case.
func HelperTakenOut(step plan.Step) plan.Decision {
	return engine.Skip("%s, on which this was to run, has been taken out by a later step", step.Host)
}
