package hostops

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/inventory"
)

// Changer changes one host. Every change checks, on the host, that the lock is
// this run's, and runs under a deadline there. Its methods take the host as it
// was last probed.
//
// An error from a change means that its result is unknown, unless it wraps
// [ErrDeclined] or is a [*HeldError]: observe before deciding anything.
//
// Lock may be called while a change runs; changes must not overlap.
type Changer struct {
	session
	lock lock
}

// ErrDeclined marks a change that is known not to have happened, and may be
// accepted shortly: etcd refuses removals for five seconds after a peer reconnects.
var ErrDeclined = errors.New("declined for now")

// Changer returns the means to change a host, once Lock has succeeded.
func (d *Dialer) Changer(host inventory.Host, claim Claim) *Changer {
	return &Changer{session{dialer: d, host: host}, lock{claim: claim, session: session{dialer: d, host: host}}}
}

// change runs a shell function named change, which script defines.
func (c *Changer) change(ctx context.Context, host cluster.Host, limit time.Duration, in inputs, script string) (answers, error) {
	seconds := int(limit.Seconds())
	found, failure := c.run(ctx, limit+c.dialer.options.Timeout, job{
		inputs:     inputsFor(host, seconds).with(c.lock.inputs(true)).with(in),
		privileged: lockScript + etcdScript + kubeScript + script + "\nfenced \"$limit\" change",
	})
	if failure != nil {
		return found, failure
	}
	return found, heldBy(found)
}

// result turns the answer of the named command into an error.
func result(found answers, err error, name string) error {
	a, ran := found[name]
	switch {
	case err != nil:
		return err
	case !ran:
		return fmt.Errorf("%s did not run", name)
	case a.exit != 0:
		return etcdError(a.complaint())
	}
	return nil
}

func etcdError(text string) error {
	if strings.Contains(text, "etcdserver: unhealthy cluster") {
		return fmt.Errorf("%w: %s", ErrDeclined, text)
	}
	return errors.New(text)
}

// neededKiB leaves a margin: the disk may be etcd's own, which must not be filled.
func neededKiB(dbSize int64) string { return strconv.FormatInt((2*dbSize+256<<20)>>10, 10) }

// Snapshot saves etcd's database at path on the host, for root alone, and
// returns its SHA-256. A sound one that is only minutes old is kept instead,
// so that a run that resumes does not take it twice.
func (c *Changer) Snapshot(ctx context.Context, host cluster.Host, path string) (sum string, kept bool, err error) {
	found, err := c.change(ctx, host, 10*time.Minute,
		inputs{"path": path, "needed_kib": neededKiB(host.Etcd.Status.DBSize), "keep_seconds": "600"},
		snapshotScript+"change() { ask snapshot snapshot; }")
	outcome, sum, _ := strings.Cut(found.line("snapshot", 0), " ")
	return sum, outcome == "kept", result(found, err, "snapshot")
}
