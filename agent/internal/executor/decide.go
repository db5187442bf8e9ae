package executor

import (
	"context"
	"fmt"
	"time"

	"muster/internal/plan"
	"muster/plays"
)

// maxRefreshes is how often the cluster is asked again for facts that are fresh enough.
const maxRefreshes = 2

// decide asks the guard of the ith step, and asks again for as long as its
// answer may clear by itself. It never says Go on facts that are too old.
func (r *run) decide(ctx, held context.Context, i int) (plan.Step, plan.Decision, error) {
	began := time.Now()
	refreshes := 0
	retried := false
	for {
		step := plays.Rebase(r.plan.Steps, i, &r.obs)
		switch {
		case held.Err() != nil:
			return step, plan.Decision{}, context.Cause(held)
		case ctx.Err() != nil:
			return step, plan.Decision{}, ErrInterrupted
		}
		decision := plays.Judge(step, &r.obs)
		if age := r.age(); decision.Ruling == plan.Go && age > r.Limits.MaxAge {
			if refreshes == maxRefreshes {
				return step, tooOld(age, r.Limits.MaxAge), nil
			}
			refreshes++
			r.refresh(held)
			continue
		}
		if !retried && (decision.Ruling == plan.Refuse || decision.Unfinished) {
			retried = true
			if r.retryTimedOut(held) {
				continue
			}
		}
		if time.Since(began) >= r.patience(step, decision) || decision.Patience == plan.Starting && plays.Failed(step, &r.obs) != "" {
			return step, decision, nil
		}
		if Sleep(ctx, r.Limits.Poll) == nil {
			r.refresh(held)
		}
	}
}

// patience is how long a decision is given to clear.
func (r *run) patience(step plan.Step, decision plan.Decision) time.Duration {
	var patience time.Duration
	switch decision.Patience {
	case plan.Brief:
		patience = r.Limits.Election
	case plan.Starting:
		patience = r.Limits.Startup
	default:
	}
	// A run that has changed nothing has caused no election, and has no need to
	// wait long for a chance to clean up.
	if !r.changed && (decision.Patience == plan.Brief || step.When != "") {
		return min(patience, r.Limits.Election/8)
	}
	return patience
}

func tooOld(age, limit time.Duration) plan.Decision {
	return plan.Decision{Ruling: plan.Refuse, Refusal: &plan.Refusal{
		Code:    plan.RefusedUnseen,
		Message: fmt.Sprintf("refusing to act on facts that are %v old, with a limit of %v", age.Round(time.Second), limit),
		Remedy:  "find out why the controllers answer so slowly, or raise --timeout: the limit is a third of it",
	}}
}
