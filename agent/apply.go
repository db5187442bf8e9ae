package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/inventory"
	"muster/plays"
)

// defaultWait covers a cloud machine's provisioning, and an operator's rollout after it.
const defaultWait = 45 * time.Minute

// ApplyOptions adjusts Apply. The zero value changes one cluster at a time,
// stops at the first failure, and keeps no journal.
type ApplyOptions struct {
	// StateDir is the folder of the journal.
	StateDir string
	// Canary is how many clusters must be changed with success, one at a time,
	// before any other is begun. A failure among them ends the run.
	Canary int
	// Serial is how many clusters are changed at once.
	Serial int
	// MaxFailures is how many clusters may fail before no more are begun. One
	// that is stopped or unreachable has failed; one that is refused has not.
	MaxFailures int
	// Wait is how long a machine may take to be replaced or to reboot;
	// 45 minutes unless set. It also limits a start of k0s, which otherwise has three minutes.
	Wait time.Duration
	// Settle is how long a replacement may stay a learner without advancing
	// before it is reported as stuck; five minutes unless set.
	Settle time.Duration
}

// Apply carries out the plan and nothing else, with the fleet's credentials.
// Run again, from any machine, it finds its place and finishes.
//
// When ctx ends, the step in hand is finished and verified, and no other is
// begun. The error is set only if nothing was contacted.
func (a *Agent) Apply(ctx context.Context, plan *Plan, fleet *inventory.Fleet, options ApplyOptions) (*Result, error) {
	clusters, err := clustersOf(plan, fleet)
	if err != nil {
		return nil, err
	}
	result := &Result{Header: header(KindResult), Digest: plan.Digest, Operator: operator(), StartedAt: now(), Clusters: []ClusterResult{}}
	record := &journal{log: a.log, digest: plan.Digest, operator: result.Operator}
	if err := record.open(options.StateDir); err != nil {
		return nil, err
	}
	defer record.close()

	var queue []int
	for i, c := range plan.Clusters {
		if result.Clusters = append(result.Clusters, untouched(c)); len(c.Steps) > 0 {
			queue = append(queue, i)
		}
	}
	rollOut(ctx, queue, options, func(i int) Outcome {
		c := &result.Clusters[i]
		a.newRun(plan.Clusters[i], clusters[plan.Clusters[i].Name], c, record, options).apply(ctx)
		record.write(journalEntry{Event: receipt, Cluster: c.Name, Receipt: c})
		return c.Outcome
	})
	result.FinishedAt = now()
	result.Interrupted = ctx.Err() != nil && result.Count(NotAttempted)+result.Count(Stopped) > 0
	return result, nil
}

// clustersOf finds every cluster and host that the plan would change.
func clustersOf(plan *Plan, fleet *inventory.Fleet) (map[cluster.Name]inventory.Cluster, error) {
	clusters := map[cluster.Name]inventory.Cluster{}
	for _, c := range fleet.Clusters {
		clusters[cluster.Name(c.Name)] = c
	}
	for _, planned := range plan.Clusters {
		c, ok := clusters[planned.Name]
		if !ok && len(planned.Steps) > 0 {
			return nil, fmt.Errorf("the plan is for the cluster %q, which the inventory does not have; "+
				"give the inventory that it was made from, by the same path", planned.Name)
		}
		for _, step := range planned.Steps {
			// The host of a removed member may be struck from the inventory before the clean-up is finished.
			optional := step.Action == plays.ActionStop || step.Action == plays.ActionMoveLeader
			if !optional && !slices.ContainsFunc(c.Hosts, func(h inventory.Host) bool { return h.ID() == string(step.Host) }) {
				return nil, fmt.Errorf("step %d of %q runs on %s, which the inventory does not have; add it, or make a new plan",
					step.ID, planned.Name, step.Host)
			}
		}
	}
	return clusters, nil
}

// rollOut calls apply for each item of the queue, as the options allow.
func rollOut(ctx context.Context, queue []int, options ApplyOptions, apply func(int) Outcome) {
	outcomes := make(chan Outcome)
	running, failures, canaries := 0, 0, options.Canary
	for {
		width, budget := max(options.Serial, 1), options.MaxFailures
		if canaries > 0 {
			width, budget = 1, 0
		}
		if len(queue) > 0 && running < width && failures <= budget && ctx.Err() == nil {
			go func(i int) { outcomes <- apply(i) }(queue[0])
			queue, running = queue[1:], running+1
			continue
		}
		if running == 0 {
			return
		}
		switch running--; <-outcomes {
		case Applied:
			canaries--
		case Stopped, Unreachable:
			failures++
		default:
		}
	}
}
