package rebuild

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"muster/hostops/internal/change"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(verifyCluster) }

func verifyCluster(ctx context.Context, h *change.Host, o op.VerifyCluster) (op.Result, error) {
	for _, id := range slices.Sorted(maps.Keys(o.ReadSecret)) {
		peer, err := h.Peer(id)
		if err != nil {
			return op.Result{}, op.Blocked(err)
		}
		// The Secret stays on the host.
		_, err = peer.Call(ctx, kube.Limit, "read_secret", script.Job{
			Commands:   script.Commands{"run_get": o.ReadSecret[id]},
			Privileged: "read_secret() { run_get >/dev/null; }",
		})
		if err != nil {
			return op.Result{}, change.Declined(fmt.Errorf("no Secret can be read through %s: %w", id, err))
		}
	}
	result, err := op.Result{Change: op.Harmless}, error(nil)
	if len(o.Hashes.Members) > 0 {
		result, err = h.Do(ctx, o.Hashes)
	}
	for _, id := range o.Hosts {
		// A record that cannot be deleted does no harm. The probe ignores it once etcd has run, and until then it is true.
		if peer, errPeer := h.Peer(id); err == nil && errPeer == nil {
			_ = peer.RecordFinished(ctx)
		}
	}
	return result, err
}
