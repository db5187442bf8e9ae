package script

import (
	"context"
	_ "embed"
	"errors"
	"strconv"
	"sync"
	"time"

	"muster/internal/op"
)

// lockScript also explains why the lock holds.
//
//go:embed lock.sh
var lockScript string

// MaintenanceRecord is the file of a cluster.Maintenance. Unlike the lock, it must outlast a reboot.
const MaintenanceRecord = "/var/lib/muster/while-down"

// UnfinishedRecord is the file of a cluster.Unfinished.
const UnfinishedRecord = "/var/lib/muster/unfinished"

// A Lock is one run's hold on one host. It is safe for concurrent use.
type Lock struct {
	claim op.Claim

	mu sync.Mutex
	// session is used for nothing else, so that a long change delays no renewal.
	session *Session
	taken   bool
}

// NewLock returns a lock that is not taken yet, and that owns the session.
func NewLock(session *Session, claim op.Claim) *Lock { return &Lock{claim: claim, session: session} }

// Lapse is how long the lock outlasts its last renewal.
func (l *Lock) Lapse() time.Duration { return l.claim.Lapse }

func (l *Lock) inputs(renewing bool) Inputs {
	return Inputs{
		"token":    l.claim.Token,
		"me":       Printable(l.claim.Holder),
		"renewing": Yes(renewing),
		"lapse":    strconv.Itoa(int(l.claim.Lapse.Seconds())),
	}
}

func heldError(found Answers) error {
	switch {
	case found.Has("k0sctl"):
		return &op.HeldError{Holder: found.Fact("k0sctl"), K0sctl: true}
	case found.Has("held-by"):
		expiry, _ := strconv.Atoi(found.Fact("held-until"))
		return &op.HeldError{Holder: found.Fact("held-by"), Expiry: expiry}
	}
	return nil
}

// Take takes the lock, or renews it. The error is a [*op.HeldError] if someone
// else has it, or has had it since it was last ours.
func (l *Lock) Take(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	job := Job{Inputs: l.inputs(l.taken), Privileged: lockScript + "claim && tell claimed yes"}
	found, failure := l.session.run(ctx, l.session.Dialer.Timeout, job)
	switch {
	case failure != nil:
		return failure
	case found.Has("k0sctl") || found.Fact("held-by") != "":
		return heldError(found)
	case !found.Has("claimed"):
		return errors.New("cannot write the lock under /run/muster")
	}
	l.taken = true
	return nil
}

// releaseLimit is short, because the lock soon lapses by itself anyway.
const releaseLimit = 10 * time.Second

// Release lets go of the lock, and closes its connection.
func (l *Lock) Release(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.session.Close()
	if !l.taken {
		return nil
	}
	l.taken = false
	_, failure := l.session.run(ctx, releaseLimit, Job{Inputs: l.inputs(false), Privileged: lockScript + "release"})
	if failure != nil {
		return failure
	}
	return nil
}

// Run runs a job's privileged part on a session, but only if the host itself
// finds that the lock is ours. All its commands together have the given limit.
func (l *Lock) Run(ctx context.Context, session *Session, limit time.Duration, job Job) (Answers, error) {
	for _, argv := range job.Commands {
		if err := CheckWords(argv); err != nil {
			return nil, err
		}
	}
	job.Inputs = job.Inputs.With(l.inputs(true))
	job.Inputs["limit"] = strconv.Itoa(int(limit.Seconds()))
	job.Privileged = lockScript + "change() {\n" + job.Privileged + "\n}\nfenced \"$limit\" change"
	found, failure := session.run(ctx, limit+session.Dialer.Timeout, job)
	if failure != nil {
		return found, failure
	}
	return found, heldError(found)
}
