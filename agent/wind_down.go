package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"muster/plays"
)

// owing reports whether an earlier run has left something that must be put back.
func (r *run) owing() bool {
	return slices.ContainsFunc(r.plan.Steps, func(step plays.Step) bool {
		return step.When == plays.Always && plays.Judge(step, &r.obs).Ruling == plays.Go
	})
}

// windDown takes the steps that are owed after a failure. An interrupt is no
// failure: it leaves the work for the next run to go on with.
func (r *run) windDown(held context.Context, failed int, cause error) {
	steps, next := r.plan.Steps, failed+1
	for steps[failed].When == "" && !errors.Is(cause, errInterrupted) && next < len(steps) && steps[next].When != "" {
		r.makeGood(held, next)
		next++
	}
	r.takeAlways(held, next)
}

// takeAlways takes, from the given step on, those that are owed in any case.
func (r *run) takeAlways(held context.Context, from int) {
	for i := from; i < len(r.plan.Steps); i++ {
		if step := r.plan.Steps[i]; step.When == plays.Always && plays.Judge(step, &r.obs).Ruling != plays.Done {
			r.makeGood(held, i)
		}
	}
}

func (r *run) makeGood(held context.Context, i int) {
	if err := r.takeAndRecord(held, held, i); err != nil && r.changed {
		r.result.LeftToDo = append(r.result.LeftToDo, fmt.Sprintf("Step %d is still owed: %s. Apply the plan again.", i+1, r.plan.Steps[i].Reason))
	}
}
