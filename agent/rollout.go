package agent

import (
	"context"
	"slices"

	"muster/internal/plan"
	"muster/inventory"
)

// A verdict is what one cluster's result means for the rest of a rollout.
type verdict int

const (
	neither verdict = iota
	success
	failure
)

// verdictOn lets a site with one controller be offline, as many are. Else --max-failures would have to permit as many real failures.
// Such a site has failed if this plan has begun to change it, since that may be why it does not answer.
func verdictOn(result *plan.ClusterResult, c inventory.Cluster, begunEarlier bool) verdict {
	controllers := slices.DeleteFunc(slices.Clone(c.Hosts), func(h inventory.Host) bool { return h.Worker })
	begun := begunEarlier || slices.ContainsFunc(result.Steps, func(s plan.StepResult) bool { return s.Outcome != plan.NotAttempted })
	switch {
	case result.Outcome == plan.Applied:
		return success
	case result.Outcome == plan.Stopped, result.Outcome == plan.Unreachable && (len(controllers) > 1 || begun):
		return failure
	case result.Outcome == plan.Refused && begunEarlier:
		// An earlier apply may have left it too unwell for the guards. Each apply would otherwise do that to one more.
		return failure
	}
	return neither
}

// rollOut calls apply for each item of the queue, as the options allow.
// It calls afterCanaries once, and begins the other items only if that returns true.
func rollOut(
	ctx context.Context, queue []int, options ApplyOptions, apply func(i int, isCanary bool) verdict, afterCanaries func(othersWait bool) bool,
) {
	failed := false
	for needed := options.Canary; needed > 0 && len(queue) > 0 && !failed && ctx.Err() == nil; queue = queue[1:] {
		switch apply(queue[0], true) {
		case success:
			needed--
		case failure:
			failed = true
		case neither:
		}
	}
	if !afterCanaries(len(queue) > 0 && !failed) || failed {
		return
	}
	outcomes := make(chan verdict)
	var running, failures int
	for {
		if len(queue) > 0 && running < max(options.Serial, 1) && failures <= options.MaxFailures && ctx.Err() == nil {
			next := queue[0]
			queue = queue[1:]
			running++
			go func() { outcomes <- apply(next, false) }()
			continue
		}
		if running == 0 {
			return
		}
		if <-outcomes == failure {
			failures++
		}
		running--
	}
}
