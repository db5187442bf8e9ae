package executor

import (
	"context"
	"slices"
	"time"

	"muster/cluster"
	"muster/plays"
)

// lookFor gathers the needs of all steps, so that the look which confirms one
// step can also serve to judge the next.
func lookFor(plan plays.ClusterPlan) Look {
	var look Look
	for _, step := range plan.Steps {
		needs := plays.NeedsOf(step)
		look.Validate = append(look.Validate, needs.Validate...)
		look.Served = append(look.Served, needs.Served...)
		look.Management = look.Management || needs.Management
	}
	return look
}

func (r *run) standing() plays.Standing { return plays.StandingOf(&r.obs) }

// observe drops a look that the loss of the lock has cut short, since every host
// in it would seem to have failed.
func (r *run) observe(held context.Context, look Look) {
	began := time.Now()
	obs, askedAt := r.Cluster.Observe(held, look)
	r.lookTook = time.Since(began)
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
