package agent

import (
	"context"

	"golang.org/x/sync/errgroup"

	"muster/internal/plan"
	"muster/inventory"
)

// dryRunsAtOnce bounds the open connections, which a dry run keeps for as long as it looks at a cluster.
const dryRunsAtOnce = 32

// DryRun says of each cluster whether [Agent.Apply] would get past its guards now.
// It changes nothing and takes no lock, so it does not see another run that holds one.
// Nor does it try what only a step can show, such as a drain or the way to a join port.
func (a *Agent) DryRun(ctx context.Context, p *Plan, fleet *inventory.Fleet) (*Result, error) {
	clusters, err := clustersOf(p, fleet)
	if err != nil {
		return nil, err
	}
	result, queue := newResult(p)
	result.DryRun = true
	var group errgroup.Group
	group.SetLimit(dryRunsAtOnce)
	for _, i := range queue {
		group.Go(func() error {
			planned := a.stepsNow(ctx, p, i, clusters[p.Clusters[i].Name])
			result.Clusters[i] = plan.Untouched(planned)
			if len(planned.Steps) == 0 {
				return ctx.Err()
			}
			e, done := a.newExecutor(planned, clusters[planned.Name], &journal{}, ApplyOptions{})
			defer done()
			result.Clusters[i] = e.DryRun(ctx, planned)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	result.FinishedAt = now()
	return result, nil
}
