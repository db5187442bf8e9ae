package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/plays"
)

// locks is one run's hold on a cluster: the lock of every controller in reach.
// They are files on the hosts, because etcd may be the thing that is down.
type locks struct {
	run      *run
	changers map[cluster.HostID]hostChanger
	// Any two runs that each hold quorum of the seats meet on one of them.
	seats  []cluster.HostID
	quorum int

	lose     context.CancelCauseFunc
	renewers sync.WaitGroup
	mu       sync.Mutex
	renewed  map[cluster.HostID]time.Time
}

func lockedOut(host cluster.HostID, held *hostops.HeldError) *plays.Refusal {
	return &plays.Refusal{
		Code: plays.RefusedLocked, Message: fmt.Sprintf("on %s, %v", host, held), Remedy: "wait until that run has ended, then apply again",
	}
}

// lock takes the hosts in one order, so that of two runs one gets them all.
// held ends if the lock is lost, and is not ended by ctx.
func (r *run) lock(ctx context.Context) (l *locks, held context.Context, err error) {
	standing := r.standing()
	l = &locks{
		run: r, seats: standing.Seats, quorum: standing.Quorum,
		changers: map[cluster.HostID]hostChanger{}, renewed: map[cluster.HostID]time.Time{},
	}
	held, l.lose = context.WithCancelCause(context.WithoutCancel(ctx))
	claim := hostops.Claim{
		Token: rand.Text(), Lapse: r.lapse,
		Holder: fmt.Sprintf("%s (pid %d, plan %.19s, since %s)", r.journal.operator, os.Getpid(), r.journal.digest, now().Format(time.RFC3339)),
	}
	for i, h := range r.obs.Hosts {
		if h.Failure == nil && h.Distribution != cluster.NoDistribution {
			l.changers[h.ID] = r.agent.dialer.Changer(r.cluster.Hosts[i], claim)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(l.changers)) {
		if err = l.acquire(ctx, id); err != nil {
			break
		}
		l.renewers.Go(func() { l.keep(held, id) })
	}
	if err == nil {
		err = l.majority()
	}
	if err != nil {
		l.release(ctx)
		return nil, nil, err
	}
	l.renewers.Go(func() {
		for sleep(held, r.lapse/8) == nil {
			if err := l.majority(); err != nil {
				l.lose(err)
			}
		}
	})
	return l, held, nil
}

// acquire waits for a lock that is lapsing, and gives up on one that is renewed.
func (l *locks) acquire(ctx context.Context, id cluster.HostID) error {
	var seen *hostops.HeldError
	for {
		asked := time.Now()
		err := l.changers[id].Lock(ctx)
		held, isHeld := errors.AsType[*hostops.HeldError](err)
		switch {
		case err == nil:
			l.note(id, asked)
			return nil
		case ctx.Err() != nil:
			return errInterrupted
		case !isHeld:
			return &plays.Refusal{Code: plays.RefusedLocked, Message: fmt.Sprintf("cannot lock %s: %v", id, err), Remedy: "apply again"}
		case held.K0sctl || seen != nil && held.Expiry > seen.Expiry:
			return lockedOut(id, held)
		case seen == nil:
			l.run.log.Info("waiting to see whether the lock lapses", "host", id, "holder", held.Holder)
			seen = held
		}
		if sleep(ctx, l.run.poll) != nil {
			return errInterrupted
		}
	}
}

func (l *locks) keep(held context.Context, id cluster.HostID) {
	for sleep(held, l.run.lapse/4) == nil {
		asked := time.Now()
		err := l.changers[id].Lock(held)
		if taken, ok := errors.AsType[*hostops.HeldError](err); ok {
			l.lose(lockedOut(id, taken))
		} else if err == nil {
			l.note(id, asked)
		}
	}
}

func (l *locks) note(id cluster.HostID, asked time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed[id] = asked
}

// majority fails unless enough of the locks are sure not to have lapsed.
func (l *locks) majority() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	sure := 0
	for _, id := range l.seats {
		if time.Since(l.renewed[id]) < l.run.lapse {
			sure++
		}
	}
	if sure >= l.quorum {
		return nil
	}
	if len(l.renewed) >= l.quorum && len(l.seats) >= l.quorum {
		return &plays.Refusal{
			Code: plays.RefusedLocked, Remedy: "apply again",
			Message: fmt.Sprintf("the lock has lapsed, since muster was suspended or cut off from the controllers for more than %v", l.run.lapse),
		}
	}
	return &plays.Refusal{
		Code: plays.RefusedLocked, Remedy: "let muster reach a majority of the controllers, then apply again",
		Message: fmt.Sprintf("the lock is held on %d controllers, and %d are needed", sure, l.quorum),
	}
}

func (l *locks) release(ctx context.Context) {
	l.lose(errors.New("the lock was released"))
	l.renewers.Wait()
	var wg sync.WaitGroup
	for id, changer := range l.changers {
		wg.Go(func() {
			if err := changer.Unlock(context.WithoutCancel(ctx)); err != nil {
				l.run.log.Warn("cannot release the lock; it will lapse", "host", id, "after", l.run.lapse, "error", err)
			}
		})
	}
	wg.Wait()
}
