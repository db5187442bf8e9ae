package k0s

import (
	"context"

	"muster/hostops/internal/change"
	"muster/internal/op"
)

func init() { change.Register(join) }

func join(ctx context.Context, h *change.Host, o op.Join) (op.Result, error) {
	if err := change.CheckService(o.Service); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	if err := h.CheckRoutes(ctx, o.Routes); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	files, err := filesFromPeer(ctx, h, o.Files)
	if err == nil {
		_, err = files.Put(ctx, h, o.Files.DataDir, nil)
	}
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	// k0s has not been started, so no join has begun, however far this got.
	if err := prepareJoin(ctx, h, o); err != nil {
		return op.Result{}, change.Declined(err)
	}
	result, err := h.Do(ctx, op.Restart{Service: o.Service})
	if err == nil {
		// From here on k0s joins by itself. If the record cannot be deleted, the probe ignores it once etcd has run.
		_ = h.RecordFinished(ctx)
	}
	return result, err
}

func prepareJoin(ctx context.Context, h *change.Host, o op.Join) error {
	sponsor, err := h.Peer(o.Sponsor)
	if err != nil {
		return err
	}
	if err := handToken(ctx, sponsor, h, o); err != nil || o.Enabled {
		return err
	}
	return h.RunCommand(ctx, change.ServiceLimit, o.Service.Enable())
}
