package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/plays"
)

// await looks until nothing is pending, less often the longer that takes. The
// latest look counts as the first.
func (r *run) await(ctx, held context.Context, limit time.Duration, pending func() (string, error)) error {
	for began, said, askedAll := time.Now(), "", false; ; {
		what, hopeless := pending()
		switch {
		case held.Err() != nil:
			return context.Cause(held)
		case what == "" || hopeless != nil:
			return hopeless
		case ctx.Err() != nil:
			return errInterrupted
		case !askedAll && time.Since(began) > min(limit, r.brief/4):
			askedAll = true
			r.askAllAgain(held)
			continue
		case time.Since(began) > limit:
			return fmt.Errorf("not confirmed in time: %s", what)
		case what != said && time.Since(began) > r.brief:
			r.log.Info("still waiting", "because", what)
			said = what
		}
		if sleep(ctx, min(max(r.poll, time.Since(began)/40), 20*r.poll)) == nil {
			r.refresh(held)
		}
	}
}

// awaitStart asks only the host that is starting, until k0s answers there, and
// returns what is left of the limit. Until then each look starts the k0s
// binary twice there, which a small controller feels.
func (r *run) awaitStart(held context.Context, id cluster.HostID, limit time.Duration) time.Duration {
	deadline := time.Now().Add(limit)
	maps.DeleteFunc(r.benched, func(_ int, h cluster.Host) bool { return h.ID == id })
	for answered := false; !answered && time.Now().Before(deadline) && sleep(held, r.poll) == nil; {
		r.each(func(i int) bool { return r.obs.Hosts[i].ID == id }, func(_ int, reader hostReader) {
			host, _ := reader.Probe(held, hostops.Extras{Starting: true})
			answered = host.K0s.Version != ""
		})
	}
	return time.Until(deadline)
}

// waitOf describes an action that sends no command. The limit is 0 for any other.
func (r *run) waitOf(action plays.Action) (note string, limit time.Duration) {
	switch action {
	case plays.ActionAwaitMembers:
		return "the members are healthy", r.startWait
	case plays.ActionAwaitReplacement:
		return "a member with a new ID votes", r.wait
	case plays.ActionAwaitNode:
		return "the daemon says Done", r.wait
	default:
		return "", 0
	}
}

// waitOut takes a step that only waits, and that an interrupt may therefore end.
func (r *run) waitOut(ctx, held context.Context, step plays.Step, note string, limit time.Duration) (Outcome, string, error) {
	var joining []cluster.Progress
	var since time.Time
	err := r.await(ctx, held, limit, func() (string, error) {
		pending := plays.Confirm(step, &r.obs)
		if now := plays.Unsettled(&r.obs); !slices.Equal(now, joining) {
			joining, since = now, time.Now()
		}
		if step.Action == plays.ActionAwaitReplacement && len(joining) > 0 && time.Since(since) > r.settle {
			return pending, fmt.Errorf("the fault has recurred: the replacement %s has not advanced for %v; "+
				"find out why before you remove it too", joining[0].ID, r.settle)
		}
		return pending, nil
	})
	if err != nil {
		return Stopped, err.Error(), fmt.Errorf("step %d: %w", step.ID, err)
	}
	return Applied, note, nil
}
