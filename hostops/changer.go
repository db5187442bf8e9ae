package hostops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/op"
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
var ErrDeclined = op.ErrDeclined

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
