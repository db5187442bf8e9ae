package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"muster/hostops"
	"muster/plays"
)

// decide asks the guard, and asks again for as long as its answer may clear.
func (r *run) decide(ctx, held context.Context, step plays.Step) (plays.Decision, error) {
	for began := time.Now(); ; {
		switch {
		case held.Err() != nil:
			return plays.Decision{}, context.Cause(held)
		case ctx.Err() != nil:
			return plays.Decision{}, errInterrupted
		}
		d := plays.Judge(step, &r.obs)
		patience := map[plays.Patience]time.Duration{plays.Brief: r.brief, plays.Starting: r.starting}[d.Patience]
		if !r.changed && (d.Patience == plays.Brief || step.When != "") {
			patience = min(patience, r.brief/8)
		}
		if time.Since(began) >= patience {
			return d, nil
		}
		if sleep(ctx, r.poll) == nil {
			r.refresh(held)
		}
	}
}

// take judges a step, runs it, and looks until it is confirmed. Once the
// command is sent only held, the lock, can cut that short; ctx cannot.
func (r *run) take(ctx, held context.Context, step plays.Step) (Outcome, string, error) {
	for deadline := time.Now().Add(r.brief); ; {
		d, err := r.decide(ctx, held, step)
		switch {
		case err != nil:
			return NotAttempted, err.Error(), err
		case d.Ruling == plays.Refuse:
			return Refused, d.Refusal.Error(), d.Refusal
		case d.Ruling == plays.Skip:
			return Skipped, d.Note, nil
		case d.Ruling == plays.Done:
			return Unchanged, d.Note, nil
		}
		r.log.Info("step begun", "step", step.ID, "action", step.Action, "host", step.Host)
		r.journal.write(journalEntry{Event: stepBegun, Cluster: r.plan.Name, Step: &step})
		if note, limit := r.waitOf(step.Action); limit > 0 {
			return r.waitOut(ctx, held, step, note, limit)
		}
		e := r.act(held, step, d)
		if lost, ok := errors.AsType[*hostops.HeldError](e.err); ok {
			return Refused, lost.Error(), lockedOut(step.Host, lost)
		}
		if !errors.Is(e.err, hostops.ErrDeclined) {
			return r.confirm(held, step, e)
		}
		// A change that is known not to have happened may be tried again, on fresh facts.
		if time.Now().After(deadline) {
			return Refused, e.err.Error(), &plays.Refusal{Code: plays.RefusedDeclined, Message: e.err.Error(), Remedy: "audit, then apply again"}
		}
		if sleep(held, r.poll) == nil {
			r.refresh(held)
		}
	}
}

// confirm lets the cluster say how a step went. A command that failed may have
// worked, and one that succeeded may not have.
func (r *run) confirm(held context.Context, step plays.Step, e effect) (Outcome, string, error) {
	if e.err != nil && e.refusal != "" {
		return Refused, e.err.Error(), &plays.Refusal{
			Code: e.refusal, Remedy: "mend that, then apply again",
			Message: fmt.Sprintf("refusing to go on, since %s on %s failed: %v", step.Action, step.Host, e.err),
		}
	}
	if r.changed = r.changed || e.changes; e.err == nil && e.starts {
		e.limit = r.awaitStart(held, step.Host, e.limit)
	}
	r.refresh(held)
	err := r.await(held, held, e.limit, func() (string, error) { return plays.Confirm(step, &r.obs), nil })
	switch {
	case e.err != nil && (err != nil || e.blind):
		err = fmt.Errorf("step %d on %s failed, and its result is unknown: %w", step.ID, step.Host, errors.Join(e.err, err))
		return Stopped, e.err.Error(), err
	case err != nil:
		// Not wrapped: whatever the cause, this is no longer a refusal.
		return Stopped, err.Error(), fmt.Errorf("step %d on %s: %s", step.ID, step.Host, err.Error())
	case e.found:
		return Unchanged, e.note, nil
	}
	if e.err != nil {
		e.note += fmt.Sprintf("; the command failed (%v), but the cluster confirms it", e.err)
	}
	return Applied, e.note, nil
}
