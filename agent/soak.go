package agent

import (
	"context"
	"fmt"
	"time"

	"muster/agent/internal/executor"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// A canary is a cluster that was changed before the others, and whose receipt waits for the soak.
type canary struct {
	listed inventory.Cluster
	// workers are those that the plan has worked on.
	workers op.Needs
	result  *plan.ClusterResult
}

// soak waits, and then reads the canaries again. It reports whether the rollout may go on.
// A canary that is not well, or whose time was cut short, counts as stopped. So the next apply begins with it again.
func (a *Agent) soak(ctx context.Context, canaries []canary, ignores []inventory.Ignore, wait time.Duration) bool {
	a.log.Info("the canaries are done; waiting before the other clusters", "until", time.Now().Add(wait).Format(time.DateTime))
	_ = executor.Sleep(ctx, wait)
	quiet := *a
	quiet.progress = nil
	passed := true
	for _, c := range canaries {
		fault := "the soak was interrupted"
		fleet := &inventory.Fleet{Clusters: []inventory.Cluster{c.listed}}
		if seen, err := quiet.Observe(ctx, fleet, ObserveOptions{Settle: DefaultSettle, Needs: c.workers}); err == nil {
			if fault = plays.Unwell(&seen.Clusters[0], acceptedIn(seen, ignores)[c.result.Name]); fault == "" {
				continue
			}
			fault = fmt.Sprintf("%v after its change, %s", wait, fault)
		}
		c.result.Outcome, c.result.Message, passed = plan.Stopped, fault, false
	}
	return passed
}

func workersIn(p plan.ClusterPlan) (needs op.Needs) {
	for _, step := range p.Steps {
		needs.Workers = append(needs.Workers, plays.NeedsOf(step).Workers...)
	}
	return needs
}
