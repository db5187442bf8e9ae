package hostops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/op"
)

// Is has errors.Is find op.ErrLockLost in a HeldError that Do returns.
type lockLost struct{ error }

func (e lockLost) Unwrap() []error { return []error{e.error, op.ErrLockLost} }

// Do carries out one operation. peers gives the locked Changer of another host, or nil.
func (c *Changer) Do(ctx context.Context, o op.Op, peers func(cluster.HostID) *Changer) (op.Result, error) {
	r, err := c.do(ctx, o, peers)
	if _, held := errors.AsType[*HeldError](err); held {
		err = lockLost{err}
	}
	return r, err
}

func (c *Changer) do(ctx context.Context, o op.Op, _ func(cluster.HostID) *Changer) (r op.Result, err error) {
	var h cluster.Host
	switch o := o.(type) {
	case op.Wait:
		return op.Result{Change: op.Harmless}, nil
	case op.Commands:
		for _, argv := range o.Commands() {
			limit := time.Duration(o.Seconds()) * time.Second
			found, err := c.change(ctx, h, limit, inputs{"words": strings.Join(argv, "\n")},
				`change() { by_lines; ask call within "$limit" $words; }`)
			if err := result(found, err, "call"); err != nil {
				return r, err
			}
		}
		return r, nil
	}
	return r, fmt.Errorf("%T is not carried out yet", o)
}
