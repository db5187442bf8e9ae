package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays"
)

func (r *run) takeAndRecord(ctx, held context.Context, i int) (err error) {
	step := r.plan.Steps[i]
	r.beginStep(held, step)
	result := &r.result.Steps[i]
	result.Outcome, result.Message, err = r.take(ctx, held, i)
	r.Log.Info("step "+string(result.Outcome),
		"step", step.ID, "action", step.Action, "host", step.Host, "detail", result.Message)
	r.Journal.StepEnded(*result)
	if err != nil && r.result.Next == "" {
		wayOut := plays.WayOut(step, &r.obs)
		r.result.Next = wayOut.Command
		r.result.LeftToDo = append(r.result.LeftToDo, wayOut.ToDo...)
	}
	return err
}

// take judges the ith step, runs it, and polls until it is confirmed. Once the
// command is sent, Ctrl-C no longer cancels the step; only losing the lock does.
//
// It returns the step's outcome and message, and the error that ends the run, if any.
func (r *run) take(ctx, held context.Context, i int) (plan.Outcome, string, error) {
	deadline := time.Now().Add(r.Limits.Election)
	for {
		step, decision, err := r.decide(ctx, held, i)
		switch {
		case err != nil:
			return plan.NotAttempted, err.Error(), err
		case decision.Ruling == plan.Refuse:
			return plan.Refused, decision.Refusal.Error(), r.refusal(step, decision)
		case decision.Ruling == plan.Skip:
			if decision.Unfinished {
				r.unfinished = append(r.unfinished, fmt.Sprintf("step %d was not taken: %s", step.ID, decision.Note))
			}
			return plan.Skipped, decision.Note, nil
		case decision.Ruling == plan.Done:
			return plan.Unchanged, decision.Note, nil
		}
		r.Log.Info("step begun", "step", step.ID, "action", step.Action, "host", step.Host)
		r.Journal.StepBegun(step)
		order := decision.Order
		if wait, ok := order.Op.(op.Wait); ok {
			if r.hasCleanup(i) {
				// An earlier run has sent this step's command, as when a join is resumed. An
				// interrupt must not end the wait, or the clean-up would undercut that command.
				return r.confirm(held, step, order, op.Result{Change: op.Changed}, nil)
			}
			return r.waitOut(ctx, held, step, order, wait)
		}

		// The operation comes from the guard and the fresh facts. The command that
		// the plan shows is never read.
		result, err := r.Cluster.Do(held, step.Host, order.Op)
		switch {
		case err != nil && held.Err() != nil:
			// Losing the lock cuts the command short, so its own error would mislead.
			r.changed = r.changed || result.Change == op.Changed && !errors.Is(err, op.ErrBlocked)
			return plan.Stopped, context.Cause(held).Error(), context.Cause(held)
		case errors.As(err, new(*op.HeldError)):
			return plan.Refused, err.Error(), LockedOut(step.Host, err)
		case errors.Is(err, op.ErrBlocked):
			if _, isProgram := order.Op.(op.RunProgram); isProgram {
				// The operator's program may have done anything before it failed.
				r.changed = true
				return plan.Stopped, err.Error(), blocked(step, order, err)
			}
			return plan.Refused, err.Error(), blocked(step, order, err)
		case !errors.Is(err, op.ErrDeclined):
			return r.confirm(held, step, order, result, err)
		case time.Now().After(deadline):
			return plan.Refused, err.Error(), declined(err)
		}
		// A change that is known not to have happened may be tried again, on fresh facts.
		if Sleep(held, r.Limits.Poll) == nil {
			r.refresh(held)
		}
	}
}

// refusal returns the error for a guard's refusal. If an earlier run may have left the step half done, the cluster counts as failed.
func (r *run) refusal(step plan.Step, decision plan.Decision) error {
	if h := r.obs.Host(step.Host); decision.Unfinished && h != nil && h.Failure != nil {
		return fmt.Errorf("%w: %w", plan.ErrUnseen, decision.Refusal)
	}
	r.changed = r.changed || decision.Unfinished
	return decision.Refusal
}

func blocked(step plan.Step, order op.Order, err error) *plan.Refusal {
	return &plan.Refusal{
		Code:    cmp.Or(plan.RefusalCode(order.Refusal), plan.RefusedDeclined),
		Message: fmt.Sprintf("refusing to go on, since %s on %s failed: %v", step.Action, step.Host, err),
		Remedy:  "fix that, then apply again",
	}
}

func declined(err error) *plan.Refusal {
	return &plan.Refusal{Code: plan.RefusedDeclined, Message: err.Error(), Remedy: "run `muster audit`, then apply again"}
}

// confirm lets the cluster say how a step went. A command that failed may have
// worked, and one that succeeded may not have.
func (r *run) confirm(
	held context.Context, step plan.Step, order op.Order, result op.Result, failed error,
) (plan.Outcome, string, error) {
	r.changed = r.changed || result.Change == op.Changed
	limit := r.Limits.of(order.Within)
	answered := time.Now()
	// Only the guard needs these checks, and they are slow.
	r.needs.Source = nil
	r.refresh(held)
	if order.Within == op.Startup {
		// The first observation after a start waits for the host, and that counts against --wait.
		limit -= time.Since(answered)
	}
	unconfirmed := r.await(held, held, limit, func() (string, error) { return r.pending(step) })

	// unconfirmed is quoted and not wrapped. It may be a refusal, as when the lock
	// is lost, and a run that has sent a command must not be reported as refused.
	switch {
	case failed != nil && (unconfirmed != nil || !order.Observable):
		err := fmt.Errorf("step %d on %s failed, and its result is unknown: %w", step.ID, step.Host, failed)
		if unconfirmed != nil {
			err = fmt.Errorf("%w; %s", err, unconfirmed.Error())
		}
		return plan.Stopped, failed.Error(), err
	case unconfirmed != nil:
		return plan.Stopped, unconfirmed.Error(), fmt.Errorf("step %d on %s: %s", step.ID, step.Host, unconfirmed.Error())
	}
	note := order.Effect
	if note != "" && result.Detail != "" {
		note += "; "
	}
	note += result.Detail
	if result.Change == op.AlreadyDone {
		return plan.Unchanged, note, nil
	}
	if failed != nil {
		note += fmt.Sprintf("; the command failed (%v), but the cluster confirms its effect", failed)
	}
	return plan.Applied, note, nil
}
