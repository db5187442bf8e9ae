package agent

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"muster/internal/lab"
	"muster/internal/op"
	"muster/internal/plan"
)

func staleCluster(t *testing.T) (*testbed, *lab.Cluster, *Plan) {
	t.Helper()
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	b.must(c.Hosts[0].Stale(), c.Hosts[1].Stale())
	return b, c, b.plan(2, plan.Request{Play: plan.RepairCR})
}

func TestApplyYieldsToK0sctlsLockUntilItIsStale(t *testing.T) {
	b, c, p := staleCluster(t)
	for _, path := range []string{"/run/lock/k0sctl", "/tmp/k0sctl.lock"} {
		b.must(c.Hosts[2].WriteFile(path, "laptop-4711"))
		b.refuses(p, plan.RefusedLocked)
		b.must(os.Chtimes(c.Hosts[2].Path(path), time.Time{}, time.Now().Add(-time.Minute)))
	}
	b.applies(p, plan.Applied)
}

func TestLosingTheLockStopsTheRun(t *testing.T) {
	b, c, p := staleCluster(t)
	c.Around(func(_ lab.Change, do func()) {
		for _, h := range c.Hosts {
			if err := h.WriteFile("/run/muster/lock.7", "99999999 other someone else\n"); err != nil {
				t.Error(err)
			}
		}
		do()
	})
	if result := b.applies(p, plan.Stopped); len(c.Changes()) != 1 || !strings.Contains(asJSON(result), "someone else") {
		t.Errorf("changes %v: %s", c.Changes(), asJSON(result))
	}
}

func TestAChangeThatOutlivesItsHolderKeepsTheLockAndAStaleHolderCannotAct(t *testing.T) {
	b, c := newCluster(t, lab.Named("a")...)
	dialer := b.agent().dialer
	restart := op.Restart{Service: op.K0sService(&b.observe().Clusters[0].Hosts[0])}
	// With no time to lapse in, each lock is free as soon as it is taken.
	changer := func(user string) hostChanger {
		return dialer.Changer(b.fleetAs(user).Clusters[0].Hosts[0], op.Claim{Token: user, Holder: user})
	}
	held := func(err error) bool {
		_, ok := errors.AsType[*op.HeldError](err)
		return ok
	}
	first := changer("first")
	second := changer("second")
	c.Around(func(_ lab.Change, do func()) {
		if err := second.Lock(t.Context()); !held(err) {
			t.Errorf("the lock was taken from under a running change: %v", err)
		}
		do()
	})
	b.must(first.Lock(t.Context()))
	_, err := first.Do(t.Context(), restart, nil)
	b.must(err, second.Lock(t.Context()), second.Unlock(t.Context()))
	_, err = first.Do(t.Context(), restart, nil)
	if !held(err) || len(c.Changes()) != 1 {
		t.Errorf("a holder that had lost the lock acted: %v, %v", err, c.Changes())
	}
	b.must(first.Unlock(t.Context()))
}
