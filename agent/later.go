package agent

import (
	"context"

	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// stepsNow gives the ith cluster's plan. For a site that was unreachable when the plan was made, it plans what was left for later.
// The result has no steps if the site is still unreachable, or if a guard refuses.
func (a *Agent) stepsNow(ctx context.Context, p *Plan, i int, c inventory.Cluster) plan.ClusterPlan {
	planned := p.Clusters[i]
	if planned.Later == nil {
		return p.withTime(planned)
	}
	quiet := *a
	quiet.progress = nil
	seen, err := quiet.Observe(ctx, &inventory.Fleet{Clusters: []inventory.Cluster{c}}, ObserveOptions{})
	if err != nil {
		return planned
	}
	return p.withTime(plays.PlanLater(&seen.Clusters[0], *planned.Later))
}
