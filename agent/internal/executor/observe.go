package executor

import (
	"context"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// needsOf gathers the needs of all steps, so that the look which confirms one
// step can also serve to judge the next.
func needsOf(p plan.ClusterPlan) Look {
	var look Look
	for _, step := range p.Steps {
		needs := plays.NeedsOf(step)
		look.Validate = append(look.Validate, needs.Validate...)
		look.Served = append(look.Served, needs.Served...)
		look.Lock = append(look.Lock, needs.Lock...)
		look.LockAll = look.LockAll || needs.LockAll
		look.Readiness = look.Readiness || needs.Readiness
		look.Paths = look.Paths || needs.Paths
		look.Settings = look.Settings || needs.Settings
		look.Management = look.Management || needs.Management
	}
	return look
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

// beginStep makes a step the one in hand, and looks again if it needs facts that the last look did not ask for.
func (r *run) beginStep(held context.Context, step plan.Step) {
	needs := plays.NeedsOf(step)
	more := needs.Stored && !r.needs.Stored || needs.Setups && !r.needs.Setups || needs.Source != nil && r.needs.Source == nil
	r.needs.Acting = step.Host
	r.needs.Hosts = needs.Hosts
	r.needs.Stored = needs.Stored
	r.needs.Setups = needs.Setups
	r.needs.Source = needs.Source
	if more {
		r.refresh(held)
	}
}

// observe drops a look that the loss of the lock has cut short, since every host
// in it would seem to have failed.
func (r *run) observe(held context.Context, look Look) {
	began := time.Now()
	obs, askedAt := r.Cluster.Observe(held, look)
	// The wait for a host that is starting comes before the look, and is no sign of busy hosts.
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
func (r *run) nextNeeds() Look {
	look := r.needs
	look.CrossCheck = r.membership().Disputed
	return look
}

func (r *run) refresh(held context.Context) { r.observe(held, r.nextNeeds()) }

// retryTimedOut looks again if a host has timed out, and reports whether it did.
// It comes before the run gives up on anything.
func (r *run) retryTimedOut(held context.Context) bool {
	timedOut := func(h cluster.Host) bool { return h.Failure != nil && h.Failure.Cause == cluster.CauseTimeout }
	if !slices.ContainsFunc(r.obs.Hosts, timedOut) {
		return false
	}
	look := r.nextNeeds()
	look.RetryAll = true
	r.observe(held, look)
	return true
}

// age is how old the oldest of the facts are that the step in hand relies on.
func (r *run) age() time.Duration {
	var oldest time.Duration
	for i := range r.obs.Hosts {
		if h := &r.obs.Hosts[i]; r.needs.ReliesOn(h) {
			oldest = max(oldest, time.Since(r.askedAt[h.ID]))
		}
	}
	return oldest
}
