package k0s

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	change.Register(buildMember)
	change.Register(placeMember)
	change.Register(func(ctx context.Context, h *change.Host, o op.CheckRoom) (op.Result, error) {
		for _, folder := range o.Folders {
			if err := checkRoom(ctx, h, folder, change.NeededKiB(o.DBSize)); err != nil {
				return op.Result{}, op.Blocked(err)
			}
		}
		return op.Result{Change: op.Harmless}, nil
	})
}

//go:embed rebuild.sh
var rebuildScript string

// diskLimit is for a step that writes a whole database on the host.
const diskLimit = 20 * time.Minute

// ofOldControllers are the keys that describe the old cluster's controllers. Each k0s writes its own at
// a start. An EtcdMember that came back with spec.leave would have a member of the new cluster removed.
var ofOldControllers = []string{
	"/registry/etcd.k0sproject.io/etcdmembers/",
	"/registry/autopilot.k0sproject.io/controlnodes/",
	"/registry/leases/kube-node-lease/k0s-ctrl-",
}

func buildMember(ctx context.Context, h *change.Host, o op.BuildMember) (op.Result, error) {
	revision, err := stageMember(ctx, h, o)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	return op.Result{Change: op.Harmless, Detail: fmt.Sprintf("it begins at revision %d", revision)}, nil
}

func stageMember(ctx context.Context, h *change.Host, o op.BuildMember) (revision int64, err error) {
	if !path.IsAbs(o.EtcdDir) {
		return 0, fmt.Errorf("%q is not a data directory", o.EtcdDir)
	}
	work, err := backup.NewWorkspace()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, work.Close()) }()
	if o.Snapshot != nil {
		_, err = unpackPlanned(ctx, h, o.Snapshot, work)
	} else {
		err = fetchReplayed(ctx, h, o, work)
	}
	if err != nil {
		return 0, err
	}
	if revision, err = work.Found(o, ofOldControllers...); err != nil {
		return 0, err
	}
	inputs := script.Inputs{"staging": op.StagingFolder(o.EtcdDir)}
	err = script.Connect(ctx, func(_ context.Context, w io.Writer) error { return work.Pack(w) },
		func(ctx context.Context, r io.Reader) (err error) {
			inputs["upload"], inputs["sum"], err = h.Session.Upload(ctx, etcd.StreamLimit, r)
			return err
		})
	if err == nil {
		_, err = h.Call(ctx, diskLimit, "stage_member", script.Job{Inputs: inputs, Privileged: rebuildScript})
	}
	return revision, err
}

// fetchReplayed brings the database of the host's stopped member here, with all of its log applied.
func fetchReplayed(ctx context.Context, h *change.Host, o op.BuildMember, work *backup.Workspace) (err error) {
	patch, err := etcd.CommitPatch(ctx, h.Session, o.EtcdDir, o.Own)
	if err != nil {
		return err
	}
	folder := path.Join(o.EtcdDir, "muster-copy")
	job := script.Job{Privileged: rebuildScript, Inputs: script.Inputs{
		"copy": folder, "etcd_dir": o.EtcdDir, "etcd": path.Join(o.K0s.DataDir, "bin/etcd"),
		"patch": base64.StdEncoding.EncodeToString(patch.Record), "patch_file": patch.File, "patch_block": strconv.FormatInt(patch.Offset/8, 10),
	}}
	defer func() {
		_, errDelete := h.Call(ctx, diskLimit, "delete_copy", job)
		err = cmp.Or(err, errDelete)
	}()
	if _, err := h.Call(ctx, diskLimit, "replay_copy", job); err != nil {
		return fmt.Errorf("etcd does not start on a copy of its data, so choose another survivor with --member: %w", err)
	}
	if err := h.Session.Pipe(ctx, etcd.StreamLimit, op.Argv{"cat", path.Join(folder, "member/snap/db")}, work.StoreDatabase); err != nil {
		return err
	}
	// An etcd that dies as it stops leaves its last batch out.
	db, _, err := work.ReadDatabase()
	if err == nil && db.Index < patch.Committed {
		return fmt.Errorf("the copy has applied the log up to %d, and not up to %d", db.Index, patch.Committed)
	}
	return err
}

func placeMember(ctx context.Context, h *change.Host, o op.PlaceMember) (op.Result, error) {
	if err := script.CheckWords(append([]string{o.DataDir, o.EtcdDir}, o.SetAside...)); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	found, err := h.Call(ctx, diskLimit, "place_member", script.Job{
		Inputs: script.Inputs{
			"staging": op.StagingFolder(o.EtcdDir), "data_dir": o.DataDir, "etcd_dir": o.EtcdDir,
			"paths": strings.Join(o.SetAside, "\n"), "folders": strings.Join(backup.Folders, "\n"), "stamp": change.Stamp(),
		},
		Privileged: change.FilesScript + rebuildScript,
	})
	return op.Result{Detail: change.DescribeKept(change.Kept(found["place_member"]))}, err
}
