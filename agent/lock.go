package agent

import (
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
	"muster/hostops"
	"muster/plays"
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
type clusterLock struct {
	claim    hostops.Claim
	poll     time.Duration
	log      hclog.Logger
	changers map[cluster.HostID]hostChanger

	policy   executor.LockPolicy
	lose     context.CancelCauseFunc
	renewers sync.WaitGroup

	mu        sync.Mutex
	renewedAt map[cluster.HostID]time.Time
}

func newClusterLock(holder string, timing timing, log hclog.Logger) *clusterLock {
	return &clusterLock{
		claim:     hostops.Claim{Token: rand.Text(), Holder: holder, Lapse: timing.lapse},
		poll:      timing.poll,
		log:       log,
		changers:  map[cluster.HostID]hostChanger{},
		renewedAt: map[cluster.HostID]time.Time{},
	}
}

// acquire takes the hosts in one order, so that of two runs one gets them all.
// Its context ends if the lock is lost, and does not end with ctx. Call release in any case.
func (l *clusterLock) acquire(ctx context.Context, policy executor.LockPolicy) (context.Context, error) {
	l.policy = policy
	held, lose := context.WithCancelCause(context.WithoutCancel(ctx))
	l.lose = lose
	for _, id := range slices.Sorted(maps.Keys(l.changers)) {
		if err := l.lockHost(ctx, id); err != nil {
			return nil, err
		}
		l.renewers.Go(func() { l.keepRenewing(held, id) })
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

// lockHost waits for a lock that is lapsing, since its holder may be dead. It
// gives up on one that is renewed.
func (l *clusterLock) lockHost(ctx context.Context, id cluster.HostID) error {
	var first *hostops.HeldError
	for {
		err := l.renew(ctx, id)
		taken, isTaken := errors.AsType[*hostops.HeldError](err)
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

// keepRenewing passes over a host that does not answer, since a majority is enough.
func (l *clusterLock) keepRenewing(held context.Context, id cluster.HostID) {
	for executor.Sleep(held, l.claim.Lapse/4) == nil {
		if taken, ok := errors.AsType[*hostops.HeldError](l.renew(held, id)); ok {
			l.lose(executor.LockedOut(id, taken))
		}
	}
}

func (l *clusterLock) renew(ctx context.Context, id cluster.HostID) error {
	asked := time.Now()
	if err := l.changers[id].Lock(ctx); err != nil {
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
	sure := 0
	for _, id := range l.policy.Voters {
		if time.Since(l.renewedAt[id]) < l.claim.Lapse {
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

func lockRefusal(remedy, format string, args ...any) *plays.Refusal {
	return &plays.Refusal{Code: plays.RefusedLocked, Message: fmt.Sprintf(format, args...), Remedy: remedy}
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
