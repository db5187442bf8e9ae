package executor

import (
	"context"
	"fmt"
	"slices"

	"muster/plays"
)

// DryRun says how Apply would fare now. It looks once and takes no lock, without
// which the cluster carries out no operation.
func (e Executor) DryRun(ctx context.Context, plan plays.ClusterPlan) ClusterResult {
	r := &run{Executor: e, plan: plan, result: Untouched(plan), look: lookFor(plan)}
	r.look.CrossCheck = true
	for _, step := range plan.Steps {
		needs := plays.NeedsOf(step)
		r.look.Stored = r.look.Stored || needs.Stored
		// The joins are foreseen too, before there is a quorum that would bring the setups into the look.
		r.look.Setups = r.look.Setups || needs.LockAll
	}
	r.obs, r.askedAt = r.Cluster.Observe(ctx, r.look)
	err := r.checkResumable(ctx)
	if standing := r.standing(); err == nil && len(standing.Seats) < standing.Quorum {
		err = &plays.Refusal{
			Code:    plays.RefusedLocked,
			Message: fmt.Sprintf("%d controllers must be locked, and only %d can be", standing.Quorum, len(standing.Seats)),
			Remedy:  "let muster reach a majority of the controllers",
		}
	}
	if err == nil {
		err = r.foresee()
	}
	r.conclude(err)
	r.result.LeftToDo = nil
	wouldApply := func(step StepResult) bool { return step.Outcome == WouldApply }
	if err == nil && slices.ContainsFunc(r.result.Steps, wouldApply) {
		r.result.Outcome = WouldApply
	}
	return r.result
}

func (r *run) foresee() error {
	for i, decision := range plays.Foresee(r.plan.Steps, &r.obs) {
		step := &r.result.Steps[i]
		step.Message = decision.Note
		switch decision.Ruling {
		case plays.Go:
			step.Outcome = WouldApply
		case plays.Done:
			step.Outcome = Unchanged
		case plays.Skip:
			step.Outcome = Skipped
			if decision.Unfinished {
				r.unfinished = append(r.unfinished, fmt.Sprintf("step %d would not be taken: %s", step.ID, decision.Note))
			}
		case plays.Refuse:
			step.Outcome = Refused
			step.Message = decision.Refusal.Error()
			return decision.Refusal
		}
	}
	return nil
}
