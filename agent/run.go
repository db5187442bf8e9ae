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
	// These are the limits that ApplyOptions sets.
	wait, joinWait, settle time.Duration

	locks *locks
	// obs is the latest look.
	obs cluster.Observation
	// awaited are the hosts that the step in hand cannot do without.
	awaited []cluster.HostID
	// changed is set from the moment that a change may have been made.
	changed bool
}

func (a *Agent) newRun(plan plays.ClusterPlan, c inventory.Cluster, result *ClusterResult, j *journal, options ApplyOptions) *run {
	// A worker that no step touches or awaits is neither read nor locked.
	c.Hosts = slices.DeleteFunc(slices.Clone(c.Hosts), func(h inventory.Host) bool {
		return h.Worker && !slices.ContainsFunc(plan.Steps, func(step plays.Step) bool {
			return string(step.Host) == h.ID() || slices.Contains(step.Awaits, cluster.HostID(h.ID()))
		})
	})
	s := a.newSurvey(c)
	s.guarding = true
	s.remediating = slices.ContainsFunc(plan.Steps, func(step plays.Step) bool { return step.Action == plays.ActionRemediateMachine })
	return &run{
		survey: s, timing: a.timing, log: a.log.With("cluster", c.Name), journal: j, plan: plan, result: result,
		wait: cmp.Or(options.Wait, defaultWait), joinWait: cmp.Or(options.Wait, a.timing.starting), settle: cmp.Or(options.Settle, removalSettle),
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
	// The cross-check is for the guards, which get a look of their own under the lock.
	r.settled = true
	r.obs, r.settled = r.look(ctx), false
	if _, err := r.place(ctx); err != nil && (ctx.Err() != nil || !r.owing()) {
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
		r.takeAlways(held, 0)
		return err
	}
	for i, step := range r.plan.Steps {
		switch result := &r.result.Steps[i]; {
		case step.When == plays.OnFailure:
			result.Outcome, result.Message = Skipped, "nothing has failed"
		case step.When == "" && i < first:
			result.Outcome, result.Message = Unchanged, "the membership is past this step"
		default:
			if err := r.takeAndRecord(ctx, held, i); err != nil {
				r.windDown(held, i, err)
				return err
			}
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
	if r.awaited = step.Awaits; step.Return != nil {
		r.awaited = []cluster.HostID{step.Return.Host, step.Helper}
	}
	result.Outcome, result.Message, err = r.take(ctx, held, step)
	r.log.Info("step "+string(result.Outcome), "step", step.ID, "action", step.Action, "host", step.Host, "detail", result.Message)
	r.journal.write(journalEntry{Event: stepEnded, Cluster: r.plan.Name, Result: result})
	return err
}

// place finds the first step that is still ahead.
func (r *run) place(ctx context.Context) (int, error) {
	first, refusal := plays.Resume(r.plan.Steps, &r.obs)
	standing := r.standing()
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

// refresh looks again. A host that times out is not waited for a second time,
// unless the step in hand is nothing without it.
func (r *run) refresh(held context.Context) {
	obs := r.look(held)
	if held.Err() == nil {
		r.obs, r.settled = obs, !plays.StandingOf(&obs).Disputed
		r.bench(&obs, func(f *cluster.Failure) bool { return f.Cause == cluster.CauseTimeout })
		maps.DeleteFunc(r.benched, func(_ int, h cluster.Host) bool { return slices.Contains(r.awaited, h.ID) })
	}
}
