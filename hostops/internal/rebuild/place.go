package rebuild

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/change"
	"muster/hostops/internal/delivery"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(placeMember) }

var (
	//go:embed place.sh
	placeScript string
	// UntouchedScript defines record_data, and what reads such a record.
	//
	//go:embed untouched.sh
	UntouchedScript string
)

// RestoredRecord is the file on a host in which a restore notes the size and the time of the data that it has put in place.
const RestoredRecord = "/var/lib/muster/restored"

func placeMember(ctx context.Context, h *change.Host, o op.PlaceMember) (op.Result, error) {
	paths := append([]string{o.EtcdDir}, o.SetAside...)
	folders := distributions[o.Distribution].PlacedIfAbsent
	if len(folders) > 0 {
		// The folders go into the data directory, and would land in / if its path were empty.
		paths = append(paths, o.DataDir)
	}
	if err := script.CheckWords(paths); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	// A host without a service was not stopped, and so has no record yet that it is to join.
	for _, id := range o.Hosts {
		peer, err := h.Peer(id)
		if err == nil {
			err = peer.RecordUnfinished(ctx, cluster.Recovery)
		}
		if err != nil {
			return op.Result{}, op.Blocked(fmt.Errorf("on %s: %w", id, err))
		}
	}
	found, err := h.Call(ctx, delivery.DiskLimit, "place_member", script.Job{
		Inputs: script.Inputs{
			"staging": op.StagingFolder(o.EtcdDir), "data_dir": o.DataDir, "etcd_dir": o.EtcdDir,
			"paths": strings.Join(o.SetAside, "\n"), "folders": strings.Join(folders, "\n"),
			"stamp": change.Stamp(), "restored_record": RestoredRecord, "user": o.User, "etcd_copy": op.EtcdCopy,
		},
		Privileged: change.FilesScript + UntouchedScript + placeScript,
	})
	return op.Result{Detail: change.DescribeKept(found["place_member"])}, err
}

// prepareDataDir makes etcd's data directory if that is gone, and gives it to etcd's user.
func prepareDataDir(ctx context.Context, h *change.Host, etcdDir, user string) error {
	if !path.IsAbs(etcdDir) {
		return fmt.Errorf("%q is not a data directory", etcdDir)
	}
	_, err := h.Call(ctx, change.FileLimit, "own_data_dir", script.Job{
		Inputs: script.Inputs{"etcd_dir": etcdDir, "user": user}, Privileged: placeScript,
	})
	return err
}
