package hostops

import (
	"context"

	"muster/cluster"
	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

// Changer changes one host. Every change checks, on the host, that the lock is
// this run's, and runs under a deadline there.
//
// An error from a change means that its result is unknown, unless it wraps
// [op.ErrDeclined] or a [*op.HeldError]: observe before deciding anything.
//
// Lock may be called while a change runs; changes must not overlap.
type Changer struct {
	host change.Host
}

// Changer returns the means to change a host, once Lock has succeeded.
func (d *Dialer) Changer(host inventory.Host, claim op.Claim) *Changer {
	return &Changer{change.Host{
		ID:      cluster.HostID(host.ID()),
		Session: d.sessions.Session(host),
		Lock:    script.NewLock(d.sessions.Session(host), claim),
		Backups: d.backups,
	}}
}

// Lock takes the host's lock, or renews it. The error is a [*op.HeldError] if
// someone else has it, or has had it since it was last ours.
func (c *Changer) Lock(ctx context.Context) error { return c.host.Lock.Take(ctx) }

// Unlock lets go of the lock, and closes the connections. If it fails, the
// lock lapses by itself.
func (c *Changer) Unlock(ctx context.Context) error {
	defer c.host.Session.Close()
	return c.host.Lock.Release(ctx)
}

// Do carries out one operation. Some operations need other hosts of the cluster,
// and peers gives the locked Changer of such a host, or nil.
//
// The result is valid beside an error too.
func (c *Changer) Do(ctx context.Context, o op.Op, peers func(cluster.HostID) *Changer) (op.Result, error) {
	host := c.host
	host.Others = func(id cluster.HostID) *change.Host {
		if peers == nil {
			return nil
		}
		if peer := peers(id); peer != nil {
			return &peer.host
		}
		return nil
	}
	return host.Do(ctx, o)
}
