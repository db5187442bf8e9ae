package plays

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/k0s"
)

// PlanCluster plans the requests one after another, each on the state that the
// one before would leave. The observation is not changed.
func PlanCluster(obs *cluster.Observation, requests ...plan.Request) plan.ClusterPlan {
	return distributions.StateOf(obs).PlanFor(requests...)
}

// ReviewOf works the review out from the plan alone.
func ReviewOf(p plan.ClusterPlan) plan.Review { return distributions.Review(p) }

// CheckHostname says why a name cannot be a controller's, if it cannot.
func CheckHostname(name string) error { return k0s.CheckHostname(name) }
