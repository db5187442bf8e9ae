package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"muster/internal/plan"
	"muster/plays"
)

// cleanupPending reports whether an earlier run has left something that must be
// put back, such as a valid join token or a quorum guard that is off.
func (r *run) cleanupPending() bool {
	return slices.ContainsFunc(r.plan.Steps, func(step plan.Step) bool {
		return step.When == plan.Always && plays.Judge(step, &r.obs).Ruling == plan.Go
	})
}

// hasCleanup reports whether a conditional step directly follows the ith step.
func (r *run) hasCleanup(i int) bool { return i+1 < len(r.plan.Steps) && r.plan.Steps[i+1].When != "" }

// cleanUpAfter takes the conditional steps that directly follow a failed step,
// and then every later step that is marked Always.
//
// An interrupt is no failure, so it undoes nothing: the next run goes on from
// there. Nor does a failed clean-up step set off the ones after it.
func (r *run) cleanUpAfter(held context.Context, failed int, cause error) {
	steps := r.plan.Steps
	next := failed + 1
	if slices.ContainsFunc(steps[next:], func(step plan.Step) bool { return step.When != "" }) {
		// The failed step may have changed a host since the last observation, as a program that gives up halfway has.
		r.refresh(held)
	}
	if steps[failed].When == "" && !errors.Is(cause, ErrInterrupted) {
		for next < len(steps) && steps[next].When != "" {
			r.runCleanup(held, next)
			next++
		}
	}
	r.runAlwaysSteps(held, next)
}

func (r *run) runAlwaysSteps(held context.Context, from int) {
	for i := from; i < len(r.plan.Steps); i++ {
		step := r.plan.Steps[i]
		if step.When == plan.Always && plays.Judge(step, &r.obs).Ruling != plan.Done {
			r.runCleanup(held, i)
		}
	}
}

// runCleanup takes a step that no interrupt may stop.
func (r *run) runCleanup(held context.Context, i int) {
	if err := r.takeAndRecord(held, held, i); err != nil && r.changed && r.result.Next == "" {
		todo := fmt.Sprintf("Step %d did not finish: %s. Apply the plan again.", i+1, r.plan.Steps[i].Reason)
		r.result.LeftToDo = append(r.result.LeftToDo, todo)
	}
}
