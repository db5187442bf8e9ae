package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays"
)

// await polls until pending returns nothing, less often the longer that takes.
// The latest observation counts as the first poll. An error from pending says
// that waiting is of no use.
func (r *run) await(ctx, held context.Context, limit time.Duration, pending func() (string, error)) error {
	began := time.Now()
	logged := ""
	retried := false
	for {
		missing, err := pending()
		waited := time.Since(began)
		switch {
		case held.Err() != nil:
			return context.Cause(held)
		case missing == "" || err != nil:
			return err
		case ctx.Err() != nil:
			return ErrInterrupted
		case !retried && waited > min(limit, r.Limits.Election/4):
			retried = true
			r.retryTimedOut(held)
			continue
		case waited > limit:
			return fmt.Errorf("not confirmed in time: %s", missing)
		case missing != logged && waited > r.Limits.Election:
			r.Log.Info("still waiting", "because", missing)
			logged = missing
		}
		// Poll less often when probes are slow, since each one takes CPU from a controller that is starting.
		pause := min(max(r.Limits.Poll, waited/40, min(r.observeTook, 8*r.Limits.Poll)), 20*r.Limits.Poll)
		if Sleep(ctx, pause) == nil {
			r.refresh(held)
		}
	}
}

// pending says what is missing of a step's effect. Its error is for a start that is seen to fail.
func (r *run) pending(step plan.Step) (string, error) {
	missing := plays.Confirm(step, &r.obs)
	if reason := plays.Failed(step, &r.obs); missing != "" && reason != "" {
		return missing, fmt.Errorf("the start has failed: %s", reason)
	}
	return missing, nil
}

// waitOut takes a step that only waits, and that an interrupt may therefore end.
func (r *run) waitOut(ctx, held context.Context, step plan.Step, order op.Order, wait op.Wait) (plan.Outcome, string, error) {
	var joining progressWatch
	err := r.await(ctx, held, r.Limits.of(order.Within), func() (string, error) {
		missing, err := r.pending(step)
		if wait.ForNewMember && err == nil {
			err = joining.check(plays.Unsettled(&r.obs), r.Limits.Stuck)
		}
		return missing, err
	})
	if err != nil {
		return plan.Stopped, err.Error(), fmt.Errorf("step %d: %w", step.ID, err)
	}
	return plan.Applied, order.Effect, nil
}

// A progressWatch notices a joining member that stops advancing.
type progressWatch struct {
	last  []cluster.Progress
	since time.Time
}

func (w *progressWatch) check(now []cluster.Progress, limit time.Duration) error {
	if !slices.Equal(now, w.last) {
		w.last = now
		w.since = time.Now()
	}
	if len(now) == 0 || time.Since(w.since) <= limit {
		return nil
	}
	return fmt.Errorf("the fault has recurred: the replacement %s has not advanced for %v; "+
		"find out why before you remove it too", now[0].ID, limit)
}
