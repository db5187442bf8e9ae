package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"muster/cluster"
	"muster/hostops"
	"muster/inventory"
	"muster/plays"
)

// A run applies one cluster's plan.
type run struct {
	*survey
	timing
	log     hclog.Logger
	journal *journal
	plan    plays.ClusterPlan
	result  *ClusterResult

	locks *locks
	// obs is the latest look.
	obs cluster.Observation
	// changed is set from the moment that a change may have been made.
	changed bool
}

func (a *Agent) newRun(plan plays.ClusterPlan, c inventory.Cluster, result *ClusterResult, j *journal) *run {
	s := a.newSurvey(c)
	s.guarding = true
	return &run{survey: s, timing: a.timing, log: a.log.With("cluster", c.Name), journal: j, plan: plan, result: result}
}

// errInterrupted ends a run between two steps.
var errInterrupted = errors.New("interrupted")

func (r *run) apply(ctx context.Context) {
	defer r.close()
	err := r.lockAndApply(ctx)
	standing := plays.StandingOf(&r.obs)
	r.result.MembersAfter, r.result.ConfirmedBy = standing.Identity.IDs(), append(r.result.ConfirmedBy, standing.Witnesses...)
	refusal, refused := errors.AsType[*plays.Refusal](err)
	if refused {
		r.result.Refusals = append(r.result.Refusals, *refusal)
	} else if err != nil {
		r.result.Message = err.Error()
	}
	switch {
	case err == nil && r.changed:
		r.result.Outcome, r.result.LeftToDo = Applied, r.plan.LeftToDo
	case err == nil:
		r.result.Outcome, r.result.LeftToDo = Unchanged, r.plan.LeftToDo
	case r.changed:
		r.result.Outcome = Stopped
	case errors.Is(err, errInterrupted):
		r.result.Outcome = NotAttempted
	case errors.Is(err, ErrUnseen):
		r.result.Outcome = Unreachable
	case refused:
		r.result.Outcome = Refused
	default:
		r.result.Outcome = Stopped
	}
}

func (r *run) lockAndApply(ctx context.Context) error {
	// Not even a lock is written to a cluster that is not the planned one.
	r.obs = r.look(ctx)
	if _, err := r.place(ctx); err != nil {
		return err
	}
	r.bench(&r.obs, func(*cluster.Failure) bool { return true })
	locks, held, err := r.lock(ctx)
	if err != nil {
		return err
	}
	r.locks = locks
	defer locks.release(ctx)

	r.refresh(held)
	first, err := r.place(ctx)
	if err != nil {
		return err
	}
	for i, step := range r.plan.Steps {
		result := &r.result.Steps[i]
		if i < first {
			result.Outcome, result.Message = Unchanged, "the membership is past this step"
			continue
		}
		result.Outcome, result.Message, err = r.take(ctx, held, step)
		r.log.Info("step "+string(result.Outcome), "step", step.ID, "action", step.Action, "host", step.Host, "detail", result.Message)
		r.journal.write(journalEntry{Event: stepEnded, Cluster: r.plan.Name, Result: result})
		if err != nil {
			return err
		}
	}
	// Steps that were skipped or found done have confirmed nothing.
	last := plays.Step{After: r.plan.Steps[len(r.plan.Steps)-1].After}
	return r.await(held, r.brief, func() string {
		if len(plays.StandingOf(&r.obs).Witnesses) == 0 {
			return "no healthy member confirms the result"
		}
		return plays.Confirm(last, &r.obs)
	})
}

// place finds the first step that is still ahead.
func (r *run) place(ctx context.Context) (int, error) {
	first, refusal := plays.Resume(r.plan.Steps, &r.obs)
	standing := plays.StandingOf(&r.obs)
	var unread []string
	for _, h := range r.obs.Hosts {
		if h.Failure != nil {
			unread = append(unread, fmt.Sprintf("%s (%v)", h.ID, h.Failure))
		}
	}
	switch {
	case ctx.Err() != nil:
		return 0, errInterrupted
	case len(unread) > 0 && len(standing.Seats) < standing.Quorum:
		return 0, fmt.Errorf("%w: a majority of the controllers must be locked, and muster cannot read %s", ErrUnseen, strings.Join(unread, ", "))
	case refusal != nil:
		return 0, refusal
	}
	return first, nil
}

// refresh looks again. A host that times out is not waited for a second time.
func (r *run) refresh(held context.Context) {
	obs := r.look(held)
	if held.Err() == nil {
		r.obs, r.settled = obs, !plays.StandingOf(&obs).Disputed
		r.bench(&obs, func(f *cluster.Failure) bool { return f.Cause == cluster.CauseTimeout })
	}
}

// await looks until nothing is pending. The latest look counts as the first.
func (r *run) await(held context.Context, limit time.Duration, pending func() string) error {
	for deadline := time.Now().Add(limit); ; {
		what := pending()
		switch {
		case held.Err() != nil:
			return context.Cause(held)
		case what == "":
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("not confirmed after %v: %s", limit, what)
		}
		r.log.Debug("waiting", "for", what)
		if sleep(held, r.poll) == nil {
			r.refresh(held)
		}
	}
}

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
		if d.Patience == plays.Brief && !r.changed {
			patience /= 8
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
		e := r.act(held, step)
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
	if e.err != nil && step.Action == plays.ActionSnapshot {
		return Refused, e.err.Error(), &plays.Refusal{
			Code: plays.RefusedSnapshot, Remedy: "mend that, then apply again",
			Message: fmt.Sprintf("refusing to go on without a snapshot on %s: %v", step.Host, e.err),
		}
	}
	r.changed = r.changed || e.changes
	r.refresh(held)
	err := r.await(held, e.limit, func() string { return plays.Confirm(step, &r.obs) })
	switch {
	case e.err != nil && (err != nil || e.blind):
		err = fmt.Errorf("step %d on %s failed, and its result is unknown: %w", step.ID, step.Host, errors.Join(e.err, err))
		return Stopped, e.err.Error(), err
	case err != nil:
		// Not wrapped: whatever the cause, this is no longer a refusal.
		return Stopped, err.Error(), fmt.Errorf("step %d on %s: %s", step.ID, step.Host, err.Error())
	case e.err != nil:
		return Applied, fmt.Sprintf("%s; the command failed (%v), but the cluster confirms it", e.note, e.err), nil
	case e.found:
		return Unchanged, e.note, nil
	}
	return Applied, e.note, nil
}
