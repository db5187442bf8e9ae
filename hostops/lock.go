package hostops

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"
)

// Claim is one run's title to the locks of a cluster's hosts.
type Claim struct {
	// Token is unique to the run, and made of letters and digits.
	Token string
	// Holder tells others who has the lock.
	Holder string
	// Lapse is how long the lock outlasts its last renewal.
	Lapse time.Duration
}

// HeldError says that someone else has a host's lock.
type HeldError struct {
	Holder string
	// Expiry is on the host's clock. It grows while the holder lives.
	Expiry int
	// K0sctl is set if the lock is k0sctl's.
	K0sctl bool
}

func (e *HeldError) Error() string {
	if e.K0sctl {
		return fmt.Sprintf("k0sctl holds its lock (%s)", e.Holder)
	}
	return "the lock is held by " + e.Holder
}

// A lock has a connection of its own, so that a long change holds up no renewal.
type lock struct {
	claim Claim

	mu sync.Mutex
	session
	taken bool
}

func (l *lock) inputs(renewing bool) inputs {
	return inputs{
		"token": l.claim.Token, "me": printable(l.claim.Holder), "renewing": yes(renewing),
		"lapse": strconv.Itoa(int(l.claim.Lapse.Seconds())),
	}
}

func heldBy(found answers) error {
	switch {
	case found.has("k0sctl"):
		return &HeldError{Holder: found.line("k0sctl", 0), K0sctl: true}
	case found.has("held"):
		expiry, _ := strconv.Atoi(found.line("held", 0))
		return &HeldError{Holder: found.line("held", 1), Expiry: expiry}
	}
	return nil
}

// Lock takes the host's lock, or renews it. The error is a [*HeldError] if
// someone else has it, or has had it since it was last ours.
func (c *Changer) Lock(ctx context.Context) error {
	l := &c.lock
	l.mu.Lock()
	defer l.mu.Unlock()
	found, failure := l.run(ctx, l.dialer.options.Timeout, job{inputs: l.inputs(l.taken), privileged: lockScript + "claim && tell claimed yes"})
	switch err := heldBy(found); {
	case failure != nil:
		return failure
	case err != nil && (found.has("k0sctl") || found.line("held", 1) != ""):
		return err
	case !found.has("claimed"):
		return errors.New("cannot write the lock under /run/muster")
	}
	l.taken = true
	return nil
}

// unlockLimit is short, because waiting longer gains nothing over the lapse.
const unlockLimit = 10 * time.Second

// Unlock lets go of the lock, and closes the connections. If it fails, the
// lock lapses by itself.
func (c *Changer) Unlock(ctx context.Context) error {
	l := &c.lock
	l.mu.Lock()
	defer l.mu.Unlock()
	defer c.close()
	defer l.close()
	if !l.taken {
		return nil
	}
	l.taken = false
	if _, failure := l.run(ctx, unlockLimit, job{inputs: l.inputs(false), privileged: lockScript + "release"}); failure != nil {
		return failure
	}
	return nil
}
