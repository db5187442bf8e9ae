package k0s

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	change.Register(stageBinary)
	change.Register(placeBundle)
}

//go:embed stage.sh
var stageScript string

// hashLimit lets an SD card read and write a bundle of a gigabyte.
const hashLimit = 10 * time.Minute

// partOf is the temporary name of a file that is being put into the folder. The play cleanup looks for that name.
func partOf(folder string) string { return path.Join(folder, ".upload.muster-new") }

func stageBinary(ctx context.Context, h *change.Host, o op.StageBinary) (op.Result, error) {
	folder := path.Dir(o.Staged)
	inputs := script.Inputs{
		"staged": o.Staged, "in_place": o.InPlace, "sum": o.Asset.SHA256, "version": o.Asset.Version, "part": partOf(folder),
	}
	found, err := h.Call(ctx, hashLimit, "find_staged", script.Job{Inputs: inputs, Privileged: stageScript})
	if err != nil || found.Fact("find_staged") != "" {
		return op.Result{Change: op.AlreadyDone}, op.Blocked(err)
	}
	upload, err := send(ctx, h, o.Asset, folder)
	if err == nil {
		_, err = h.Call(ctx, hashLimit, "stage_binary", script.Job{
			Inputs: inputs.With(script.Inputs{"upload": upload}), Privileged: stageScript,
		})
	}
	return op.Result{Change: op.Harmless}, blockedBy(o.Asset, err)
}

func placeBundle(ctx context.Context, h *change.Host, o op.PlaceBundle) (op.Result, error) {
	inputs := script.Inputs{
		"images": path.Join(o.DataDir, "images"), "name": path.Base(o.Asset.Name), "sum": o.Asset.SHA256, "part": partOf(o.DataDir),
	}
	found, err := h.Call(ctx, hashLimit, "find_bundle", script.Job{Inputs: inputs, Privileged: stageScript})
	if err != nil || found.Fact("find_bundle") != "" {
		return op.Result{Change: op.AlreadyDone}, op.Blocked(err)
	}
	upload, err := send(ctx, h, o.Asset, o.DataDir)
	if err == nil {
		_, err = h.Call(ctx, hashLimit, "place_bundle", script.Job{
			Inputs: inputs.With(script.Inputs{"upload": upload}), Privileged: stageScript,
		})
	}
	return op.Result{Change: op.Harmless}, blockedBy(o.Asset, err)
}

func blockedBy(asset op.Asset, err error) error {
	if err != nil {
		return op.Blocked(fmt.Errorf("%s: %w", asset.Name, err))
	}
	return nil
}

// slowestLink is 2 Mbit/s, in bytes a second.
const slowestLink = 256 << 10

// send uploads a file that is meant for the folder. The upload and its copy may share a file system with etcd, which must not fill up.
func send(ctx context.Context, h *change.Host, asset op.Asset, folder string) (upload string, err error) {
	needed := change.NeededKiB(asset.Size)
	if err := errors.Join(h.CheckRoom(ctx, op.UploadFolder, needed), h.CheckRoom(ctx, folder, needed)); err != nil {
		return "", err
	}
	file, err := os.Open(asset.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	upload, _, err = h.Session.Upload(ctx, copyLimit+time.Duration(asset.Size/slowestLink)*time.Second, file)
	return upload, err
}
