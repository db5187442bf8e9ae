package etcd

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"muster/cluster"
	"muster/hostops/internal/change"
	"muster/internal/op"
)

func init() { change.Register(compareHashes) }

func compareHashes(ctx context.Context, h *change.Host, o op.CompareHashes) (op.Result, error) {
	var first cluster.Hash
	for i, id := range slices.Sorted(maps.Keys(o.Members)) {
		peer, err := h.Peer(id)
		if err != nil {
			return op.Result{}, op.Blocked(err)
		}
		hash := Hash(ctx, peer.Session, o.Members[id], o.Revision, o.DBSize)
		if i == 0 {
			first = hash
		}
		switch {
		case hash.Problem != "":
			return op.Result{}, change.Declined(fmt.Errorf("%s gave no hash: %s", id, hash.Problem))
		case hash.Missing:
			return op.Result{}, op.Blocked(fmt.Errorf("%s lacks revision %d", id, o.Revision))
		case hash.CompactRevision != first.CompactRevision:
			return op.Result{}, change.Declined(fmt.Errorf("%s is compacted to another revision than its peers", id))
		case hash.Sum != first.Sum:
			return op.Result{}, op.Blocked(fmt.Errorf("%s has other data than its peers at revision %d", id, o.Revision))
		}
	}
	return op.Result{Change: op.Harmless, Detail: fmt.Sprintf("hash %d at revision %d", first.Sum, o.Revision)}, nil
}
