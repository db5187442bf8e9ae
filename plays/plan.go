package plays

import (
	"muster/cluster"
	"muster/internal/plan"
)

// PlanCluster plans the requests one after another, each on the state that the
// one before would leave. The observation is not changed.
func PlanCluster(obs *cluster.Observation, requests ...plan.Request) plan.ClusterPlan {
	return distributions.StateOf(obs).PlanFor(requests...)
}

// ReviewOf works the review out from the plan alone.
func ReviewOf(p plan.ClusterPlan) plan.Review { return distributions.Review(p) }
