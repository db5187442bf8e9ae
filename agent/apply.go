package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"muster/agent/internal/executor"
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/internal/store"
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
	// PlanFile and Inventories go into the journal, so that `muster history` can say how to finish a run that was cut off.
	PlanFile    string
	Inventories []string
	// Canary is how many clusters must be changed with success, one at a time,
	// before any other is begun. A failure among them ends the run.
	Canary int
	// Soak is how long to wait after the canaries. They must then be well, or no other cluster is begun.
	Soak time.Duration
	// Serial is how many clusters are changed at once.
	Serial int
	// MaxFailures is how many clusters may fail before no more are begun. One
	// that is stopped or unreachable has failed. One that is refused has not, nor has a site with one controller that is offline.
	MaxFailures int
	// Wait is how long a machine may take to be replaced or to reboot, or WhileDown to end;
	// 45 minutes unless set. It also limits a start of k0s, which otherwise has three minutes.
	Wait time.Duration
	// Settle is how long a replacement may stay a learner without advancing
	// before it is reported as stuck; five minutes unless set.
	Settle time.Duration
	// WhileDown is the program for a plan that was made with --while-down. It runs on this machine once
	// for each stopped controller, with MUSTER_CLUSTER, MUSTER_HOST, MUSTER_ADDRESS and MUSTER_HOSTNAME set.
	WhileDown *Program
	// ProgramOutput takes what that program prints. With Serial, several write to it at once.
	ProgramOutput io.Writer
	// Snapshot is where the file of a restore is now, if not where it was when the plan was made.
	Snapshot string
	// Backups is the folder or bucket for the backup of an upgrade, if not the plan's.
	Backups store.Place
	Sources
	// Reason is added to the plan's own, in the receipt and the journal.
	Reason string
}

// Apply carries out the plan and nothing else, with the fleet's credentials.
// Run again, from any machine, it finds its place and finishes.
//
// When ctx ends, the current step is finished and verified, and no other is
// begun. The error is set only if nothing was contacted.
func (a *Agent) Apply(ctx context.Context, p *Plan, fleet *inventory.Fleet, options ApplyOptions) (*Result, error) {
	clusters, err := clustersOf(p, fleet)
	if err := errors.Join(err, p.CheckProgram(options.WhileDown)); err != nil {
		return nil, err
	}
	if options.Snapshot != "" {
		if p, err = p.withSnapshotAt(fleet, options.Snapshot); err != nil {
			return nil, err
		}
	}
	if p, err = a.withAssetsFound(ctx, p, options); err != nil {
		return nil, err
	}
	if p, err = p.withBackupsIn(options.Backups); err != nil {
		return nil, err
	}
	result, queue := newResult(p)
	result.addReason(options.Reason)
	if options.WhileDown != nil {
		result.Program = &options.WhileDown.Program
	}
	j := &journal{log: a.log, common: journalEntry{
		Run: rand.Text(), Plays: p.Plays, Digest: p.Digest, Operator: result.Operator, Reason: result.Reason, Program: result.Program,
		PlanMade: p.CreatedAt, PlanFile: options.PlanFile, Inventories: options.Inventories,
	}}
	if err := j.open(options.StateDir); err != nil {
		return nil, err
	}
	defer j.close()

	earlier := readProgress(options.StateDir, p)
	var canaries []canary
	apply := func(i int, isCanary bool) verdict {
		c := &result.Clusters[i]
		listed := clusters[c.Name]
		planned := a.stepsNow(ctx, p, i, listed)
		*c = plan.Untouched(planned)
		if len(planned.Steps) > 0 {
			e, done := a.newExecutor(planned, listed, j, options)
			defer done()
			*c = e.Apply(ctx, planned)
			noteVersionLine(c, planned, listed)
		}
		outcome := verdictOn(c, listed, earlier.begun[c.Name])
		// A canary whose soak was cut short has no step left, and has yet to prove itself.
		if options.Soak > 0 && isCanary && (outcome == success || c.Outcome == plan.Unchanged && earlier.begun[c.Name]) {
			canaries = append(canaries, canary{listed, workersIn(planned), c})
			return success
		}
		clusterJournal{j, c.Name}.Receipt(c)
		return outcome
	}
	rollOut(ctx, earlier.passOver(result, queue), options, apply, func(othersWait bool) bool {
		passed := len(canaries) == 0 || !othersWait || a.soak(ctx, canaries, fleet.Ignores, options.Soak)
		for _, c := range canaries {
			clusterJournal{j, c.result.Name}.Receipt(c.result)
		}
		return passed
	})
	result.FinishedAt = now()
	result.Left = len(slices.DeleteFunc(slices.Clone(result.Clusters), func(c plan.ClusterResult) bool { return !c.IsLeft() }))
	result.Interrupted = ctx.Err() != nil && result.Count(plan.NotAttempted)+result.Count(plan.Stopped) > 0
	return result, nil
}

// newResult is the receipt before anything is tried, and the indexes of the clusters that have work.
func newResult(p *Plan) (result *Result, queue []int) {
	result = &Result{
		Header: header(KindResult), Digest: p.Digest, Operator: operator(), StartedAt: now(), Clusters: []plan.ClusterResult{},
		Reason: p.Reason, Program: p.Program,
	}
	for i, c := range p.Clusters {
		result.Clusters = append(result.Clusters, plan.Untouched(c))
		if c.HasWork() {
			result.Clusters[i].Outcome = plan.NotAttempted
			queue = append(queue, i)
		}
	}
	return result, queue
}

// newExecutor also returns what closes its connections.
func (a *Agent) newExecutor(
	p plan.ClusterPlan, c inventory.Cluster, j *journal, options ApplyOptions,
) (executor.Executor, func()) {
	log := a.log.With("cluster", c.Name)
	limits := a.timing.limits(options)
	holder := fmt.Sprintf("%s (pid %d, plan %.19s, since %s)",
		j.common.Operator, os.Getpid(), j.common.Digest, now().Format(time.RFC3339))
	c, idle := withoutIdleWorkers(c, p)
	live := &liveCluster{
		survey:     a.newSurvey(c, keepOpen),
		lock:       newClusterLock(holder, a.timing, log),
		poll:       limits.Poll,
		startLimit: min(quietStart, limits.Startup),
		backUp:     a.backupHandler(c, options),
		program: func(ctx context.Context, host cluster.HostID, o op.RunProgram) error {
			return a.program(ctx, programCall{o, options.WhileDown, p.Name, host, options.ProgramOutput, limits.Provisioning})
		},
	}
	return executor.Executor{
		Cluster: live, Limits: limits, Log: log, Journal: clusterJournal{j, p.Name}, Unobserved: idle, About: j.common.describe(),
	}, live.survey.close
}

func (t timing) limits(options ApplyOptions) executor.Limits {
	return executor.Limits{
		Election:     t.election,
		Rollout:      t.startup,
		Startup:      cmp.Or(options.Wait, t.startup),
		Provisioning: cmp.Or(options.Wait, defaultWait),
		Poll:         t.poll,
		MaxAge:       t.maxAge,
		Stuck:        cmp.Or(options.Settle, removalSettle),
	}
}

// withoutIdleWorkers moves the workers that no step probes to the cluster's Workers, so that they are neither probed nor locked.
// It returns the IDs of all those.
func withoutIdleWorkers(c inventory.Cluster, p plan.ClusterPlan) (inventory.Cluster, []cluster.HostID) {
	var needed, idle []cluster.HostID
	for _, step := range p.Steps {
		if step.Upgrade == nil {
			needed = append(needed, step.Host)
		}
		needed = append(needed, plays.NeedsOf(step).Hosts...)
	}
	var kept []inventory.Host
	for _, h := range c.Hosts {
		if h.Worker && !slices.Contains(needed, cluster.HostID(h.ID())) {
			c.Workers = append(slices.Clip(c.Workers), h)
		} else {
			kept = append(kept, h)
		}
	}
	c.Hosts = kept
	for _, h := range c.Workers {
		idle = append(idle, cluster.HostID(h.ID()))
	}
	return c, idle
}

// clustersOf finds every cluster and host that the plan would change.
func clustersOf(p *Plan, fleet *inventory.Fleet) (map[cluster.Name]inventory.Cluster, error) {
	clusters := map[cluster.Name]inventory.Cluster{}
	for _, c := range fleet.Clusters {
		clusters[cluster.Name(c.Name)] = c
	}
	for _, planned := range p.Clusters {
		c, ok := clusters[planned.Name]
		if !ok && planned.HasWork() {
			return nil, fmt.Errorf("the plan is for the cluster %q, which the inventory does not have; "+
				"give the inventory that it was made from, by the same path", planned.Name)
		}
		listed := map[cluster.HostID]bool{}
		for _, h := range slices.Concat(c.Hosts, c.Workers) {
			listed[cluster.HostID(h.ID())] = true
		}
		for _, step := range planned.Steps {
			hosts := step.Hosts()
			i := slices.IndexFunc(hosts, func(id cluster.HostID) bool { return !listed[id] })
			// The host of a removed member may be struck from the inventory before the clean-up is finished.
			if i >= 0 && !plays.NeedsOf(step).HostMayBeUnlisted {
				return nil, fmt.Errorf("step %d of %q runs on %s, which the inventory does not have; add it, or make a new plan",
					step.ID, planned.Name, hosts[i])
			}
		}
	}
	return clusters, nil
}

// noteVersionLine names the place as the inventory has it now. The plan has no path of a file, so that its digest does not depend on one.
func noteVersionLine(result *plan.ClusterResult, p plan.ClusterPlan, c inventory.Cluster) {
	last := p.Steps[len(p.Steps)-1].Upgrade
	if last == nil || result.IsLeft() || c.VersionAt.File == "" {
		return
	}
	harm := "k0sctl would otherwise refuse its next apply as a downgrade"
	if last.Back {
		harm = "k0sctl would upgrade again if that names a later version"
	}
	todo := fmt.Sprintf("At %s, set spec.k0s.version to %s. %s.", c.VersionAt, plays.FullName(last.To), harm)
	result.LeftToDo = append([]string{todo}, result.LeftToDo...)
}
