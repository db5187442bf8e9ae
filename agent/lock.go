package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"muster/agent/internal/executor"
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

// A clusterLock is one run's hold on a cluster: the lock of every host in reach.
// Those locks are files on the hosts, because etcd may be the thing that is down.
//
// A run may act only while it holds the locks of a majority of the voters, and
// any two majorities have a host in common. Take the voters A, B and C:
//
//	run 1 reaches A and B    locks A, B          2 of 3: it may act
//	run 2 reaches B and C    finds B taken       refused, and told by whom
//	run 3 reaches only C     could lock only C   1 of 3: refused
//
// Now cut run 1 off from B. Its lock there lapses, and run 2 can take B and C.
// By then run 1 has stopped: it counts each lock from the moment that it asked
// for the last renewal, which is before the host began to count, and A alone is
// no majority. A command that was on its way checks the lock on its own host.
//
// A reboot empties /run, and the next renewal takes that host's lock again, or finds
// that another run has it. With one or two voters there is no majority meanwhile. So
// the host is counted for as long as this run only waits for it, and not when it acts.
type clusterLock struct {
	claim    op.Claim
	poll     time.Duration
	log      hclog.Logger
	changers map[cluster.HostID]hostChanger

	policy   executor.LockPolicy
	lose     context.CancelCauseFunc
	renewers sync.WaitGroup

	mu        sync.Mutex
	renewedAt map[cluster.HostID]time.Time
	// away is the host that the last operation may have rebooted.
	away cluster.HostID
}

func newClusterLock(holder string, timing timing, log hclog.Logger) *clusterLock {
	return &clusterLock{
		claim:     op.Claim{Token: rand.Text(), Holder: holder, Lapse: timing.lapse},
		poll:      timing.poll,
		log:       log,
		changers:  map[cluster.HostID]hostChanger{},
		renewedAt: map[cluster.HostID]time.Time{},
	}
}

// acquire takes the first host alone, so that of two runs which reach the same hosts one gets them all.
// It then takes the others at once. Two runs that reach different hosts may both be refused, and never both let through.
// Its context ends if the lock is lost, and does not end with ctx. Call release in any case.
func (l *clusterLock) acquire(ctx context.Context, policy executor.LockPolicy) (context.Context, error) {
	l.policy = policy
	held, lose := context.WithCancelCause(context.WithoutCancel(ctx))
	l.lose = lose
	hosts := slices.Sorted(maps.Keys(l.changers))
	first := min(1, len(hosts))
	for _, together := range [][]cluster.HostID{hosts[:first], hosts[first:]} {
		if err := l.lockHosts(ctx, held, together); err != nil {
			return nil, err
		}
	}
	if err := l.checkMajority(); err != nil {
		return nil, err
	}
	l.renewers.Go(func() {
		for executor.Sleep(held, l.claim.Lapse/8) == nil {
			if err := l.checkMajority(); err != nil {
				l.lose(err)
			}
		}
	})
	return held, nil
}

// lockHosts lets every attempt end, so that release knows of each lock that was taken.
func (l *clusterLock) lockHosts(ctx, held context.Context, hosts []cluster.HostID) error {
	failures := make([]error, len(hosts))
	var attempts sync.WaitGroup
	for i, id := range hosts {
		attempts.Go(func() {
			if failures[i] = l.lockHost(ctx, id, l.changers[id]); failures[i] == nil {
				l.keepRenewing(held, id)
			}
		})
	}
	attempts.Wait()
	return cmp.Or(failures...)
}

// lockHost waits for a lock that is lapsing, since its holder may be dead. It
// gives up on one that is renewed.
func (l *clusterLock) lockHost(ctx context.Context, id cluster.HostID, changer hostChanger) error {
	var first *op.HeldError
	for {
		err := l.renew(ctx, id, changer)
		taken, isTaken := errors.AsType[*op.HeldError](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return executor.ErrInterrupted
		case !isTaken:
			return lockRefusal("apply again", "cannot lock %s: %v", id, err)
		case taken.K0sctl || first != nil && taken.Expiry > first.Expiry:
			return executor.LockedOut(id, taken)
		case first == nil:
			l.log.Info("waiting to see whether the lock lapses", "host", id, "holder", taken.Holder)
			first = taken
		}
		if executor.Sleep(ctx, l.poll) != nil {
			return executor.ErrInterrupted
		}
	}
}

// lockLate tries once to lock a host that was out of reach when the run began.
func (l *clusterLock) lockLate(held context.Context, id cluster.HostID, changer hostChanger) {
	if l.renew(held, id, changer) != nil {
		// No lock was taken, so this only closes the connection.
		_ = changer.Unlock(held)
		return
	}
	l.changers[id] = changer
	l.keepRenewing(held, id)
}

// keepRenewing passes over a host that does not answer, since a majority is enough.
func (l *clusterLock) keepRenewing(held context.Context, id cluster.HostID) {
	changer := l.changers[id]
	l.renewers.Go(func() {
		for executor.Sleep(held, l.claim.Lapse/4) == nil {
			if taken, ok := errors.AsType[*op.HeldError](l.renew(held, id, changer)); ok {
				l.lose(executor.LockedOut(id, taken))
			}
		}
	})
}

// expectAway counts a host's lock as held, until [clusterLock.expectBack].
func (l *clusterLock) expectAway(id cluster.HostID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.away = id
}

// expectBack fails unless the run has its majority without counting on an absent host.
func (l *clusterLock) expectBack() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.majorityWith("")
	if err == nil {
		l.away = ""
	}
	return err
}

func (l *clusterLock) renew(ctx context.Context, id cluster.HostID, changer hostChanger) error {
	asked := time.Now()
	if err := changer.Lock(ctx); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewedAt[id] = asked
	return nil
}

// checkMajority fails unless enough of the locks are sure not to have lapsed.
func (l *clusterLock) checkMajority() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.majorityWith(l.away)
}

func (l *clusterLock) majorityWith(away cluster.HostID) error {
	sure := 0
	for _, id := range l.policy.Voters {
		if id == away || time.Since(l.renewedAt[id]) < l.claim.Lapse {
			sure++
		}
	}
	switch needed := l.policy.Quorum; {
	case sure >= needed:
		return nil
	case len(l.renewedAt) >= needed && len(l.policy.Voters) >= needed:
		return lockRefusal("apply again",
			"the lock has lapsed, since muster was suspended or cut off from the controllers for more than %v", l.claim.Lapse)
	default:
		return lockRefusal("let muster reach a majority of the controllers, then apply again",
			"the lock is held on %d controllers, and %d are needed", sure, needed)
	}
}

func lockRefusal(remedy, format string, args ...any) *plan.Refusal {
	return &plan.Refusal{Code: plan.RefusedLocked, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

func (l *clusterLock) release(ctx context.Context) {
	l.lose(errors.New("the lock was released"))
	l.renewers.Wait()
	var unlocks sync.WaitGroup
	for id, changer := range l.changers {
		unlocks.Go(func() {
			if err := changer.Unlock(context.WithoutCancel(ctx)); err != nil {
				l.log.Warn("cannot release the lock; it will lapse", "host", id, "after", l.claim.Lapse, "error", err)
			}
		})
	}
	unlocks.Wait()
}
