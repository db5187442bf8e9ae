package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"muster/cluster"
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
	// unread are the workers of the inventory that the run leaves alone.
	unread []string
	// These are the limits that ApplyOptions sets.
	wait, startWait, settle time.Duration

	locks *locks
	// obs is the latest look.
	obs cluster.Observation
	// awaited are the hosts that the step in hand cannot do without.
	awaited []cluster.HostID
	// unfinished describes the steps that were still needed, and out of reach.
	unfinished []string
	// changed is set from the moment that a change may have been made.
	changed bool
}

func (a *Agent) newRun(plan plays.ClusterPlan, c inventory.Cluster, result *ClusterResult, j *journal, options ApplyOptions) *run {
	// A worker that no step touches or awaits is neither read nor locked.
	var unread []string
	c.Hosts = slices.DeleteFunc(slices.Clone(c.Hosts), func(h inventory.Host) bool {
		idle := h.Worker && !slices.ContainsFunc(plan.Steps, func(step plays.Step) bool {
			return string(step.Host) == h.ID() || slices.Contains(step.Awaits, cluster.HostID(h.ID()))
		})
		if idle {
			unread = append(unread, h.ID())
		}
		return idle
	})
	s := a.newSurvey(c)
	s.guarding = true
	s.remediating = slices.ContainsFunc(plan.Steps, func(step plays.Step) bool { return step.Action == plays.ActionRemediateMachine })
	for _, step := range plan.Steps {
		if step.Return != nil {
			s.validating = append(s.validating, step.Return.Host)
		} else if step.Action == plays.ActionRestart || step.Action == plays.ActionStart {
			s.validating = append(s.validating, step.Host)
		}
	}
	return &run{
		survey: s, timing: a.timing, log: a.log.With("cluster", c.Name), journal: j, plan: plan, result: result, unread: unread,
		wait: cmp.Or(options.Wait, defaultWait), startWait: cmp.Or(options.Wait, a.timing.starting), settle: cmp.Or(options.Settle, removalSettle),
	}
}

func (r *run) standing() plays.Standing { return plays.StandingOf(&r.obs) }

// errInterrupted ends a run between two steps.
var errInterrupted = errors.New("interrupted")

func (r *run) apply(ctx context.Context) {
	defer r.close()
	err := r.lockAndApply(ctx)
	standing := r.standing()
	r.result.MembersAfter, r.result.ConfirmedBy = standing.Identity.IDs(), append(r.result.ConfirmedBy, standing.Witnesses...)
	r.result.Gaps = append(r.gapsLeft(), r.unfinished...)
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

// gapsLeft is what still cannot be seen, where the plan was made on a partial
// view. A run that restores quorum sees what its plan could not.
func (r *run) gapsLeft() []string {
	if len(r.plan.Gaps) == 0 {
		return nil
	}
	// A worker that was not read this time is as unseen as it was.
	gaps := slices.DeleteFunc(slices.Clone(r.plan.Gaps), func(gap string) bool {
		return !slices.ContainsFunc(r.unread, func(id string) bool { return strings.HasPrefix(gap, id+" ") })
	})
	return append(gaps, plays.Diagnose(&r.obs, plays.Version{}).Gaps...)
}

func (r *run) lockAndApply(ctx context.Context) error {
	// Not even a lock is written to a cluster that is not the planned one.
	// The cross-check is for the guards, which get a look of their own under the lock.
	r.settled = true
	r.obs, r.settled = r.look(ctx), false
	if err := r.checkPlace(ctx); err != nil && (ctx.Err() != nil || !r.owing()) {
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
	if err := r.checkPlace(ctx); err != nil {
		r.takeAlways(held, 0)
		return err
	}
	for i, step := range r.plan.Steps {
		if step.When == plays.OnFailure {
			r.result.Steps[i].Outcome, r.result.Steps[i].Message = Skipped, "nothing has failed"
		} else if err := r.takeAndRecord(ctx, held, i); err != nil {
			r.windDown(held, i, err)
			return err
		}
	}
	// Steps that were skipped or found done have confirmed nothing.
	last := plays.Step{After: r.plan.Steps[len(r.plan.Steps)-1].After}
	return r.await(held, held, r.brief, func() (string, error) {
		if len(r.standing().Witnesses) == 0 {
			return "no healthy member confirms the result", nil
		}
		return plays.Confirm(last, &r.obs), nil
	})
}

func (r *run) takeAndRecord(ctx, held context.Context, i int) (err error) {
	step, result := r.plan.Steps[i], &r.result.Steps[i]
	r.acting = step.Host
	r.awaited = append([]cluster.HostID{step.Host, step.Helper}, step.Awaits...)
	if step.Return != nil {
		r.awaited = append(r.awaited, step.Return.Host)
	}
	result.Outcome, result.Message, err = r.take(ctx, held, i)
	r.log.Info("step "+string(result.Outcome), "step", step.ID, "action", step.Action, "host", step.Host, "detail", result.Message)
	r.journal.write(journalEntry{Event: stepEnded, Cluster: r.plan.Name, Result: result})
	return err
}

// checkPlace fails unless the cluster has a membership that the plan passes through.
func (r *run) checkPlace(ctx context.Context) error {
	_, refusal := plays.Resume(r.plan.Steps, &r.obs)
	standing := r.standing()
	var unread []string
	for _, h := range r.obs.Hosts {
		if h.Failure != nil {
			unread = append(unread, fmt.Sprintf("%s (%v)", h.ID, h.Failure))
		}
	}
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case len(unread) > 0 && len(standing.Seats) < standing.Quorum:
		return fmt.Errorf("%w: a majority of the controllers must be locked, and muster cannot read %s", ErrUnseen, strings.Join(unread, ", "))
	case refusal != nil:
		return refusal
	}
	return nil
}

// refresh looks again. A host that times out would cost every later look a whole
// timeout, so it is left out until [run.askAllAgain], unless the step in hand names it.
func (r *run) refresh(held context.Context) {
	maps.DeleteFunc(r.benched, func(_ int, h cluster.Host) bool { return slices.Contains(r.awaited, h.ID) && r.locked(h.ID) })
	obs := r.look(held)
	if held.Err() == nil {
		r.obs, r.settled = obs, !plays.StandingOf(&obs).Disputed
		r.bench(&obs, func(f *cluster.Failure) bool { return f.Cause == cluster.CauseTimeout })
	}
}

// askAllAgain looks again if a host has timed out since it was locked, and
// reports whether it did. It comes before the run gives up on anything.
func (r *run) askAllAgain(held context.Context) bool {
	before := len(r.benched)
	maps.DeleteFunc(r.benched, func(_ int, h cluster.Host) bool { return r.locked(h.ID) })
	if len(r.benched) == before {
		return false
	}
	r.refresh(held)
	return true
}

func (r *run) locked(id cluster.HostID) bool { return r.locks != nil && r.locks.changers[id] != nil }
