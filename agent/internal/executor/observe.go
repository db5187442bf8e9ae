package executor

import (
	"context"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// lookFor gathers the needs of all steps, so that the look which confirms one
// step can also serve to judge the next.
func lookFor(p plan.ClusterPlan) Look {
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

// standing says which hosts to lock. A recovery must lock every host of its plan, and not a majority.
func (r *run) standing() plays.Standing {
	standing := plays.StandingOf(&r.obs)
	if r.look.LockAll {
		named := slices.Compact(slices.Sorted(slices.Values(r.look.Lock)))
		standing.Quorum = len(named)
		unread := func(id cluster.HostID) bool { return r.obs.Host(id) == nil || r.obs.Host(id).Failure != nil }
		standing.LockHosts = slices.DeleteFunc(named, unread)
	}
	return standing
}

// turnTo makes a step the one in hand, and looks again if it needs facts that the last look did not ask for.
func (r *run) turnTo(held context.Context, step plan.Step) {
	needs := plays.NeedsOf(step)
	more := needs.Stored && !r.look.Stored || needs.Setups && !r.look.Setups || needs.Source != nil && r.look.Source == nil
	r.look.Acting = step.Host
	r.look.Hosts = needs.Hosts
	r.look.Stored = needs.Stored
	r.look.Setups = needs.Setups
	r.look.Source = needs.Source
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
	r.lookTook = 0
	for _, at := range askedAt {
		if !at.Before(began) {
			r.lookTook = max(r.lookTook, time.Since(at))
		}
	}
	if held.Err() == nil {
		r.obs = obs
		r.askedAt = askedAt
	}
}

// nextLook repeats the cross-check for as long as two sources disagree.
func (r *run) nextLook() Look {
	look := r.look
	look.CrossCheck = r.standing().Disputed
	return look
}

func (r *run) refresh(held context.Context) { r.observe(held, r.nextLook()) }

// retryTimedOut looks again if a host has timed out, and reports whether it did.
// It comes before the run gives up on anything.
func (r *run) retryTimedOut(held context.Context) bool {
	timedOut := func(h cluster.Host) bool { return h.Failure != nil && h.Failure.Cause == cluster.CauseTimeout }
	if !slices.ContainsFunc(r.obs.Hosts, timedOut) {
		return false
	}
	look := r.nextLook()
	look.RetryAll = true
	r.observe(held, look)
	return true
}

// age is how old the oldest of the facts are that the step in hand relies on.
func (r *run) age() time.Duration {
	var oldest time.Duration
	for i := range r.obs.Hosts {
		if h := &r.obs.Hosts[i]; r.look.ReliesOn(h) {
			oldest = max(oldest, time.Since(r.askedAt[h.ID]))
		}
	}
	return oldest
}
