package plays

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// PlanCluster plans the requests one after another, each on the state that the
// one before would leave. The observation is not changed.
func PlanCluster(obs *cluster.Observation, requests ...plan.Request) plan.ClusterPlan {
	return distributions.StateOf(obs).PlanFor(requests...)
}

// PlanLater plans what was left for a site that was unreachable. That was approved for one host, and is refused if there are more.
func PlanLater(obs *cluster.Observation, later plan.Later) plan.ClusterPlan {
	s := distributions.StateOf(obs)
	p := s.PlanFor(later.Request())
	if !p.Unreachable && (s.Only() == nil || s.Only().ID != later.Host) {
		p.Steps = nil
		p.Refusals = []plan.Refusal{{
			Code: plan.RefusedDrift, Remedy: engine.Replan,
			Message: fmt.Sprintf("the plan takes %s for the only controller, and it is not", later.Host),
		}}
	}
	return p
}

// ReviewOf works the review out from the plan alone.
func ReviewOf(p plan.ClusterPlan) plan.Review { return distributions.Review(p) }
