package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays"
)

// A Journal is told of each step before its command is sent, and when it has ended.
type Journal interface {
	StepBegun(plan.Step)
	StepEnded(plan.StepResult)
}

// Executor applies a plan to one cluster.
type Executor struct {
	Cluster Cluster
	Limits  Limits
	Log     hclog.Logger
	Journal Journal
	// About names the plan and its operator, for the Event that a run leaves.
	About string
	// Unobserved are the hosts of the inventory that Cluster does not read. What
	// the plan could not see of them stays a gap.
	Unobserved []cluster.HostID
}

// A run is the state of one call of Apply.
//
// Its methods take up to two contexts. ctx ends at an interrupt, which stops the
// run between steps. held ends only when the lock is lost, which stops it at once.
type run struct {
	Executor
	plan   plan.ClusterPlan
	result plan.ClusterResult

	// needs is what the plan and the current step need of every observation.
	needs op.Needs
	// obs is the latest observation.
	obs     cluster.Observation
	askedAt AskedAt
	// observeTook is how long the latest observation took.
	observeTook time.Duration
	// unfinished describes the steps that were still needed, and out of reach.
	unfinished []string
	// changed is set from the moment that a change may have been made.
	changed bool
}

// Apply carries out a plan that has at least one step, and returns its receipt.
// When ctx ends, the current step is finished and confirmed, and no other is begun.
func (e Executor) Apply(ctx context.Context, p plan.ClusterPlan) plan.ClusterResult {
	r := &run{Executor: e, plan: p, result: plan.Untouched(p), needs: needsOfAll(p)}
	r.needOnlyFor(op.Needs{})
	r.conclude(r.lockAndApply(ctx))
	return r.result
}

func (r *run) lockAndApply(ctx context.Context) error {
	// Not even a lock is written to a cluster that is not the planned one, unless
	// an earlier run has left something there that must be put back.
	r.obs, r.askedAt = r.Cluster.Observe(ctx, r.needs)
	if err := r.checkResumable(ctx); err != nil && (ctx.Err() != nil || !r.cleanupPending()) {
		return err
	}
	membership := r.membership()
	held, release, err := r.Cluster.Lock(ctx, LockPolicy{Voters: membership.LockHosts, Quorum: membership.Quorum, Others: r.needs.Lock})
	if err != nil {
		return err
	}
	defer release()
	err = r.applySteps(ctx, held)
	r.leaveEvent(held, err)
	return err
}

// leaveEvent tells colleagues who look at the cluster what has been done to it. It is no part of the plan, so it cannot fail the run.
func (r *run) leaveEvent(held context.Context, ended error) {
	if !r.changed || held.Err() != nil {
		return
	}
	host, kubectl := plays.APIHost(&r.obs)
	if host == "" {
		r.Log.Debug("no Event was left, since no API server is reachable")
		return
	}
	event := op.RecordEvent{Kubectl: kubectl, Reason: "PlanApplied", Message: r.About + " was applied"}
	if ended != nil {
		event = op.RecordEvent{Kubectl: kubectl, Reason: "PlanStopped", Message: r.About + " has stopped halfway", Warning: true}
	}
	if _, err := r.Cluster.Do(held, host, event); err != nil {
		r.Log.Warn("no Event could be left in the cluster", "error", err)
	}
}

func (r *run) applySteps(ctx, held context.Context) error {
	// Another run may have acted until now, so the guards get a new observation.
	r.needs.Stored = plays.NeedsOf(r.plan.Steps[0]).Stored
	first := r.needs
	first.CrossCheck = true
	r.observe(held, first)
	if err := r.checkResumable(ctx); err != nil {
		r.runAlwaysSteps(held, 0)
		return err
	}
	for i, step := range r.plan.Steps {
		if step.When == plan.OnFailure {
			r.result.Steps[i].Outcome = plan.Skipped
			r.result.Steps[i].Message = "nothing has failed"
			continue
		}
		stepCtx := ctx
		if step.When == plan.Always {
			// An interrupt during the step before must not leave this one undone.
			stepCtx = held
		}
		if err := r.takeAndRecord(stepCtx, held, i); err != nil {
			r.cleanUpAfter(held, i, err)
			return err
		}
	}
	return r.confirmMembership(held)
}

// checkResumable fails unless the cluster has a membership that the plan passes through.
func (r *run) checkResumable(ctx context.Context) error {
	if ctx.Err() != nil {
		return ErrInterrupted
	}
	var unread []string
	for _, h := range r.obs.Hosts {
		if h.Failure != nil {
			unread = append(unread, fmt.Sprintf("%s (%v)", h.ID, h.Failure))
		}
	}
	if membership := r.membership(); len(unread) > 0 && len(membership.LockHosts) < membership.Quorum {
		which := "a majority of the controllers"
		if r.needs.LockAll {
			which = "every host of the plan"
		}
		return fmt.Errorf("%w: %s must be locked, and muster cannot read %s", plan.ErrUnseen, which, strings.Join(unread, ", "))
	}
	if _, refusal := plays.Resume(r.plan.Steps, &r.obs); refusal != nil {
		return refusal
	}
	return nil
}

// confirmMembership ends a run, because steps that were skipped or found done
// have confirmed nothing.
func (r *run) confirmMembership(held context.Context) error {
	end := plan.Step{After: r.plan.Steps[len(r.plan.Steps)-1].After}
	return r.await(held, held, r.Limits.Election, func() (string, error) {
		if len(r.membership().Healthy) == 0 {
			return "no healthy member confirms the result", nil
		}
		return plays.Confirm(end, &r.obs), nil
	})
}

// conclude fills in the receipt of a run that has ended with err.
func (r *run) conclude(err error) {
	membership := r.membership()
	r.result.MembersAfter = membership.Identity.IDs()
	r.result.ConfirmedBy = append(r.result.ConfirmedBy, membership.Healthy...)
	r.concludeGaps()
	refusal, refused := errors.AsType[*plan.Refusal](err)
	switch {
	case refused:
		r.result.Refusals = append(r.result.Refusals, *refusal)
	case err != nil:
		r.result.Message = err.Error()
	default:
		r.result.LeftToDo = r.plan.LeftToDo
	}
	switch {
	case err == nil && r.changed:
		r.result.Outcome = plan.Applied
	case err == nil:
		r.result.Outcome = plan.Unchanged
	case r.changed:
		r.result.Outcome = plan.Stopped
	case errors.Is(err, ErrInterrupted):
		r.result.Outcome = plan.NotAttempted
	case errors.Is(err, plan.ErrUnseen):
		r.result.Outcome = plan.Unreachable
	case refused:
		r.result.Outcome = plan.Refused
	default:
		r.result.Outcome = plan.Stopped
	}
}

// concludeGaps says what still cannot be seen, where the plan was made on a partial view.
// A run that restores quorum sees what its plan could not.
func (r *run) concludeGaps() {
	r.result.Gaps = nil
	if slices.ContainsFunc(r.plan.Steps, func(step plan.Step) bool { return step.Kind() == plan.RollbackStep }) {
		// These gaps are the hosts that the plan has no step for, so no later observation closes them.
		r.result.Gaps = slices.Clone(r.plan.Gaps)
	} else if len(r.plan.Gaps) > 0 {
		for _, id := range r.plan.Unread {
			if slices.Contains(r.Unobserved, id) {
				r.result.Gaps = append(r.result.Gaps, string(id)+" could not be read when the plan was made")
			}
		}
		now := plays.Criteria{}.Diagnose(&r.obs)
		r.result.Gaps = append(r.result.Gaps, now.Gaps...)
		if !now.OnlyUnreachable() || len(r.unfinished) > 0 {
			r.result.GapsIgnored = ""
		}
	}
	r.result.Gaps = append(r.result.Gaps, r.unfinished...)
}
