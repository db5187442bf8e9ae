package rebuild

import (
	"context"
	"fmt"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(restoreFiles) }

func restoreFiles(ctx context.Context, h *change.Host, o op.RestoreFiles) (op.Result, error) {
	archive, err := filesToGive(ctx, h, o)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	d := distributions[o.Distribution]
	difference, err := d.Compare(ctx, h.Session, o, archive)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	if o.From != "" && len(difference.Lacks) > 0 {
		return op.Result{}, op.Blocked(fmt.Errorf("it lacks %s, which %s cannot give it", strings.Join(difference.Lacks, ", "), o.From))
	}
	if d.KeepsFilesInEtcdDir {
		if err := prepareDataDir(ctx, h, o.KeepIn, ""); err != nil {
			return op.Result{}, op.Blocked(err)
		}
	}
	return difference.Put(ctx, h, o.KeepIn, func(take backup.ImageTaker) error {
		db, _, err := OpenPlanned(ctx, h, o.Snapshot, take)
		if err == nil {
			db.Close()
		}
		return err
	})
}

// filesToGive returns the files of the archive, or those of the peer that takes its place.
func filesToGive(ctx context.Context, h *change.Host, o op.RestoreFiles) (*backup.Contents, error) {
	if o.From == "" {
		return PlannedContents(ctx, h, o.Snapshot)
	}
	peer, err := h.Peer(o.From)
	if err != nil {
		return nil, err
	}
	bundle, err := distributions[o.Distribution].Bundle(ctx, peer.Session)
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", o.From, err)
	}
	return &backup.Contents{Files: bundle.Files, Source: &bundle.Source}, nil
}

// CheckFiles says what [op.RestoreFiles] would change on a host, and whether its control plane could then start. It changes nothing.
func CheckFiles(ctx context.Context, session *script.Session, o op.RestoreFiles, archive *backup.Contents) *cluster.FileCheck {
	difference, err := distributions[o.Distribution].Compare(ctx, session, o, archive)
	if err != nil {
		return &cluster.FileCheck{Problem: script.Printable(err.Error())}
	}
	return &difference.FileCheck
}
