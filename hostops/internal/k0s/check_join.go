package k0s

import (
	"context"

	"muster/hostops/internal/change"
	"muster/hostops/internal/delivery"
	"muster/internal/op"
)

func init() { change.Register(checkJoin) }

func checkJoin(ctx context.Context, h *change.Host, o op.CheckJoin) (op.Result, error) {
	err := h.CheckRoom(ctx, o.DataDir, change.NeededKiB(o.DBSize))
	if err == nil && o.Prerequisites != nil {
		err = delivery.CheckPrerequisites(ctx, h, *o.Prerequisites)
	}
	if err == nil {
		_, err = filesFromPeer(ctx, h, o.Files)
	}
	if err == nil {
		err = h.CheckRoutes(ctx, o.Routes)
	}
	return op.Result{Change: op.Harmless}, op.Blocked(err)
}
