package executor

import (
	"context"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays"
)

// needsOfAll gathers the needs of all steps, so that the observation which confirms one step can also serve to judge the next.
func needsOfAll(p plan.ClusterPlan) (all op.Needs) {
	for _, step := range p.Steps {
		all = all.With(plays.NeedsOf(step))
	}
	return all
}

// needOnlyFor keeps the needs that are slow to meet for one step, and drops those of the others.
func (r *run) needOnlyFor(step op.Needs) {
	r.needs.Hosts = step.Hosts
	r.needs.Stored = step.Stored
	r.needs.Setups = step.Setups
	r.needs.Source = step.Source
	r.needs.Management = step.Management
	r.needs.Upgrade = step.Upgrade
	r.needs.Workers = step.Workers
}

// membership says which hosts to lock. A recovery must lock every host of its plan, and not a majority.
func (r *run) membership() plays.Membership {
	membership := plays.MembershipOf(&r.obs)
	if r.needs.LockAll {
		named := slices.Compact(slices.Sorted(slices.Values(r.needs.Lock)))
		membership.Quorum = len(named)
		unread := func(id cluster.HostID) bool { return r.obs.Host(id) == nil || r.obs.Host(id).Failure != nil }
		membership.LockHosts = slices.DeleteFunc(named, unread)
	}
	return membership
}

// beginStep makes a step the current one, and observes again if it needs facts that the last observation lacks.
func (r *run) beginStep(held context.Context, step plan.Step) {
	needs := plays.NeedsOf(step)
	more := needs.Stored && !r.needs.Stored ||
		needs.Setups && !r.needs.Setups ||
		needs.Source != nil && r.needs.Source == nil ||
		needs.Management && !r.needs.Management ||
		needs.Upgrade && !r.needs.Upgrade ||
		len(needs.Workers) > 0 && !slices.Equal(needs.Workers, r.needs.Workers)
	r.needs.Acting = step.Host
	r.needOnlyFor(needs)
	if more {
		r.refresh(held)
	}
}

// observe drops an observation that the loss of the lock has cut short, since every host
// in it would seem to have failed.
func (r *run) observe(held context.Context, needs op.Needs) {
	began := time.Now()
	obs, askedAt := r.Cluster.Observe(held, needs)
	// The wait for a host that is starting comes before the observation, and is no sign of busy hosts.
	r.observeTook = 0
	for _, at := range askedAt {
		if !at.Before(began) {
			r.observeTook = max(r.observeTook, time.Since(at))
		}
	}
	if held.Err() == nil {
		r.obs = obs
		r.askedAt = askedAt
	}
}

// nextNeeds repeats the cross-check for as long as two sources disagree.
func (r *run) nextNeeds() op.Needs {
	needs := r.needs
	needs.CrossCheck = r.membership().Disputed
	return needs
}

func (r *run) refresh(held context.Context) { r.observe(held, r.nextNeeds()) }

// retryTimedOut observes again if a host has timed out, and reports whether it did.
// It comes before the run gives up on anything.
func (r *run) retryTimedOut(held context.Context) bool {
	timedOut := func(h cluster.Host) bool { return h.Failure != nil && h.Failure.Cause == cluster.CauseTimeout }
	if !slices.ContainsFunc(r.obs.Hosts, timedOut) {
		return false
	}
	needs := r.nextNeeds()
	needs.RetryAll = true
	r.observe(held, needs)
	return true
}

// age is how old the oldest of the facts are that the current step relies on.
func (r *run) age() time.Duration {
	var oldest time.Duration
	for i := range r.obs.Hosts {
		if h := &r.obs.Hosts[i]; r.needs.ReliesOn(h) {
			oldest = max(oldest, time.Since(r.askedAt[h.ID]))
		}
	}
	return oldest
}
