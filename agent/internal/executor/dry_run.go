package executor

import (
	"context"
	"fmt"
	"slices"

	"muster/internal/plan"
	"muster/plays"
)

// DryRun says how Apply would fare now. It observes once.
// It takes no lock, and so the cluster would refuse any operation.
func (e Executor) DryRun(ctx context.Context, p plan.ClusterPlan) plan.ClusterResult {
	r := &run{Executor: e, plan: p, result: plan.Untouched(p), needs: needsOfAll(p)}
	r.needs.CrossCheck = true
	r.obs, r.askedAt = r.Cluster.Observe(ctx, r.needs)
	err := r.checkResumable(ctx)
	if membership := r.membership(); err == nil && len(membership.LockHosts) < membership.Quorum {
		err = &plan.Refusal{
			Code:    plan.RefusedLocked,
			Message: fmt.Sprintf("%d controllers must be locked, and only %d can be", membership.Quorum, len(membership.LockHosts)),
			Remedy:  "let muster reach a majority of the controllers",
		}
	}
	if err == nil {
		err = r.foresee()
	}
	r.conclude(err)
	r.result.LeftToDo = nil
	wouldApply := func(step plan.StepResult) bool { return step.Outcome == plan.WouldApply }
	if err == nil && slices.ContainsFunc(r.result.Steps, wouldApply) {
		r.result.Outcome = plan.WouldApply
	}
	return r.result
}

func (r *run) foresee() error {
	for i, decision := range plays.Foresee(r.plan.Steps, &r.obs) {
		step := &r.result.Steps[i]
		step.Message = decision.Note
		switch decision.Ruling {
		case plan.Go:
			step.Outcome = plan.WouldApply
		case plan.Done:
			step.Outcome = plan.Unchanged
		case plan.Skip:
			step.Outcome = plan.Skipped
			if decision.Unfinished {
				r.unfinished = append(r.unfinished, fmt.Sprintf("step %d would not be taken: %s", step.ID, decision.Note))
			}
		case plan.Refuse:
			step.Outcome = plan.Refused
			step.Message = decision.Refusal.Error()
			return decision.Refusal
		}
	}
	return nil
}
