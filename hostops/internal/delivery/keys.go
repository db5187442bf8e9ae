package delivery

import (
	"context"
	"fmt"
	"slices"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/etcd"
	"muster/internal/op"
)

func init() { change.Register(syncKeys) }

func syncKeys(ctx context.Context, h *change.Host, o op.SyncKeys) (op.Result, error) {
	set, err := keysFromPeer(ctx, h, o)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	result, err := set.Put(ctx, h, o.KeepIn, nil)
	for _, then := range o.Then {
		if err == nil {
			_, err = h.Do(ctx, then)
		}
	}
	return op.Result{Detail: result.Detail}, err
}

// keysFromPeer fetches the files. It fails unless they are the ones that the guard has seen, since its facts are seconds old.
func keysFromPeer(ctx context.Context, h *change.Host, o op.SyncKeys) (*Set, error) {
	peer, err := h.Peer(o.From)
	if err != nil {
		return nil, err
	}
	var wanted backup.Selection
	for _, c := range o.Copies {
		wanted.Files = append(wanted.Files, c.From)
	}
	files, err := backup.Fetch(ctx, peer.Session, wanted)
	if err != nil {
		return nil, err
	}
	set := &Set{}
	for _, c := range o.Copies {
		first, _ := etcd.Fingerprints(files.Data(c.From))
		switch {
		case files[c.From] == nil:
			return nil, fmt.Errorf("%s is no longer on %s", c.From, o.From)
		case len(c.Public) > 0 && !slices.Contains(c.Public, first):
			return nil, fmt.Errorf("%s on %s has just changed", c.From, o.From)
		case c.KeyOf != "" && (backup.KeyPair{Public: c.KeyOf, Private: c.From}).Fault(files) != "":
			return nil, fmt.Errorf("on %s, %s is not the key of %s", o.From, c.From, c.KeyOf)
		}
		set.AddFile(c.To, files[c.From])
	}
	return set, nil
}
