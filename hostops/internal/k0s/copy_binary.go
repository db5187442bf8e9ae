package k0s

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(copyBinary) }

// copyLimit lets the 250 MB of a k0s release pass at 2 Mbit/s.
const copyLimit = 30 * time.Minute

func copyBinary(ctx context.Context, h *change.Host, o op.CopyBinary) (op.Result, error) {
	peer, err := h.Peer(o.From)
	if err := errors.Join(err, script.CheckWords([]string{o.Source, o.Path})); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	upload, sum, err := relay(ctx, peer.Session, h.Session, o.Source)
	if err != nil {
		return op.Result{}, op.Blocked(fmt.Errorf("cannot copy %s from %s: %w", o.Source, o.From, err))
	}
	found, err := h.Call(ctx, 2*installLimit, "place_binary", script.Job{
		Inputs:     script.Inputs{"upload": upload, "binary": o.Path, "sum": sum, "version": o.Version, "stamp": change.Stamp()},
		Privileged: change.FilesScript + installScript,
	})
	if found["place_binary"].Exit != 0 {
		return op.Result{}, op.Blocked(err)
	}
	return op.Result{Detail: "sha256 " + sum}, err
}

// relay streams a file from one host to the other, and keeps none of it on this machine. The source host computes the sum.
func relay(ctx context.Context, from, to *script.Session, file string) (upload, sum string, err error) {
	var line strings.Builder
	if err := from.Stream(ctx, installLimit, op.Argv{"sha256sum", file}, &line); err != nil {
		return "", "", err
	}
	sum, _, _ = strings.Cut(script.Printable(line.String()), " ")
	read := func(ctx context.Context, w io.Writer) error {
		return from.Stream(ctx, copyLimit, op.Argv{"cat", file}, w)
	}
	err = script.Connect(ctx, read, func(ctx context.Context, r io.Reader) (err error) {
		upload, _, err = to.Upload(ctx, copyLimit, r)
		return err
	})
	return upload, sum, err
}
