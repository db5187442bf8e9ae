package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"muster/hostops"
	"muster/plays"
)

// decide asks the guard of the ith step, and asks again for as long as its
// answer may clear. It never says Go on facts that are too old.
func (r *run) decide(ctx, held context.Context, i int) (plays.Step, plays.Decision, error) {
	began, staleLooks, askedAll := time.Now(), 0, false
	for {
		step := plays.Rebase(r.plan.Steps, i, &r.obs)
		switch {
		case held.Err() != nil:
			return step, plays.Decision{}, context.Cause(held)
		case ctx.Err() != nil:
			return step, plays.Decision{}, errInterrupted
		}
		d := plays.Judge(step, &r.obs)
		if age := r.age(&r.obs); d.Ruling == plays.Go && age > r.maxAge {
			if staleLooks++; staleLooks > 2 {
				return step, tooOld(age, r.maxAge), nil
			}
			r.refresh(held)
			continue
		}
		if !askedAll && (d.Ruling == plays.Refuse || d.Unfinished) {
			askedAll = true
			if r.askAllAgain(held) {
				continue
			}
		}
		patience := map[plays.Patience]time.Duration{plays.Brief: r.brief, plays.Starting: r.startWait}[d.Patience]
		if !r.changed && (d.Patience == plays.Brief || step.When != "") {
			patience = min(patience, r.brief/8)
		}
		if time.Since(began) >= patience {
			return step, d, nil
		}
		if sleep(ctx, r.poll) == nil {
			r.refresh(held)
		}
	}
}

func tooOld(age, limit time.Duration) plays.Decision {
	return plays.Decision{Ruling: plays.Refuse, Refusal: &plays.Refusal{
		Code:    plays.RefusedUnseen,
		Message: fmt.Sprintf("refusing to act on facts that are %v old, with a limit of %v", age.Round(time.Second), limit),
		Remedy:  "find out why the controllers answer so slowly; the limit is a third of a longer --timeout",
	}}
}

// take judges the ith step, runs it, and looks until it is confirmed. Once the
// command is sent, Ctrl-C no longer cancels the step; only losing the lock does.
func (r *run) take(ctx, held context.Context, i int) (Outcome, string, error) {
	for deadline := time.Now().Add(r.brief); ; {
		step, d, err := r.decide(ctx, held, i)
		switch {
		case err != nil:
			return NotAttempted, err.Error(), err
		case d.Ruling == plays.Refuse:
			return Refused, d.Refusal.Error(), d.Refusal
		case d.Ruling == plays.Skip:
			if d.Unfinished {
				r.unfinished = append(r.unfinished, fmt.Sprintf("step %d was not taken: %s", step.ID, d.Note))
			}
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
		if e.err != nil && held.Err() != nil {
			// Losing the lock cuts the command short, so its own error would mislead.
			r.changed = r.changed || e.changes
			return Stopped, context.Cause(held).Error(), context.Cause(held)
		}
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
		failure := fmt.Errorf("step %d on %s failed, and its result is unknown: %w", step.ID, step.Host, e.err)
		if err != nil {
			failure = fmt.Errorf("%w; %s", failure, err.Error())
		}
		return Stopped, e.err.Error(), failure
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
