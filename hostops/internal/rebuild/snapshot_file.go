package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/internal/store"
)

// A SnapshotFile is on the host of a session, or else on this machine or in a bucket.
type SnapshotFile struct {
	Session *script.Session
	Path    string
	Opener  *backup.Opener
}

var (
	// ErrNoTempDir is wrapped by the error for a TMPDIR that cannot be used, which says nothing of the file.
	ErrNoTempDir  = errors.New("set TMPDIR to a folder that can be written")
	errNotRegular = errors.New("it is not a regular file, and muster must read it more than once")
)

// checkRegular must come before the file is opened, since opening a pipe without a writer would block for ever.
func (f SnapshotFile) checkRegular(ctx context.Context) error {
	if store.InBucket(f.Path) {
		return nil
	}
	if f.Session == nil {
		info, err := os.Stat(f.Path)
		if err == nil && !info.Mode().IsRegular() {
			return errNotRegular
		}
		return err
	}
	found, err := backup.List(ctx, f.Session, backup.Selection{Files: []string{f.Path}})
	if err == nil && len(found) == 0 {
		return fmt.Errorf("%s: %w", f.Path, os.ErrNotExist)
	}
	return err
}

// open returns the database in a scratch file, which the caller must close.
func (f SnapshotFile) open(ctx context.Context, images backup.ImageTaker) (db *backup.Scratch, contents *backup.Contents, err error) {
	if err := f.checkRegular(ctx); err != nil {
		return nil, nil, err
	}
	if db, err = backup.NewScratch(""); err != nil {
		//nolint:errorlint // The file is not at fault.
		return nil, nil, fmt.Errorf("%s cannot be written (%s); %w", os.TempDir(), errors.Unwrap(err), ErrNoTempDir)
	}
	err = f.read(ctx, func(r io.Reader) (err error) {
		contents, err = f.Opener.Open(r, db, images)
		return err
	})
	if err != nil {
		db.Close()
	}
	return db, contents, err
}

func (f SnapshotFile) read(ctx context.Context, read func(io.Reader) error) error {
	if f.Session != nil {
		return f.Session.Pipe(ctx, etcd.StreamLimit, op.Argv{"cat", f.Path}, read)
	}
	return store.ReadFile(ctx, f.Path, f.Opener.Stores, read)
}

// Inspect verifies the file. The error is for one that cannot be read at all. What is wrong with its content is part of the result.
func (f SnapshotFile) Inspect(ctx context.Context) (cluster.Snapshot, error) {
	db, contents, err := f.open(ctx, nil)
	isUnread := func(cause error) bool { return errors.Is(err, cause) }
	switch {
	case err == nil:
		db.Close()
		return describe(f.Path, contents), nil
	case ctx.Err() != nil:
		return cluster.Snapshot{}, context.Cause(ctx)
	case errors.As(err, new(*cluster.Failure)), errors.As(err, new(*store.Error)),
		// A disk of this machine has failed, under the file or under TMPDIR.
		errors.As(err, new(*os.PathError)) && !errors.Is(err, syscall.ENOSPC),
		slices.ContainsFunc([]error{os.ErrPermission, os.ErrNotExist, errNotRegular, ErrNoTempDir, backup.ErrNewer}, isUnread):
		return cluster.Snapshot{}, err
	}
	return cluster.Snapshot{Path: f.Path, Fault: FaultOf(err), Problem: script.Printable(err.Error())}, nil
}

// describe dates a bare snapshot by its content, since a copy of a file has a new time.
func describe(path string, contents *backup.Contents) cluster.Snapshot {
	db := contents.Database
	snapshot := cluster.Snapshot{
		Path: path, SHA256: contents.SHA256, Time: cmp.Or(contents.Time, db.LastRenewal).UTC().Truncate(time.Second),
		Revision: db.Revision, DBSize: db.Size, InUse: contents.InUse, ImageSize: contents.ImageSize,
		EtcdVersion: db.Version, K0sVersion: db.K0sVersion, Origin: db.Origin, Founded: db.Founded, Members: db.Members, Removed: db.Removed,
		Backend: contents.Backend, Auth: db.Auth, FirstHash: db.FirstHash,
	}
	snapshot.Age = time.Since(snapshot.Time)
	// An archive of `k0s backup` does not say whose it is.
	writer := cluster.K0s
	if contents.Source != nil {
		writer = cmp.Or(contents.Source.Distribution, writer)
		if snapshot.Origin == "" {
			snapshot.Origin, snapshot.Founded = cluster.UID(script.Printable(string(contents.Source.Origin))), contents.Source.Founded
		}
	}
	if writer != cluster.K0s {
		snapshot.Distribution = cluster.Distribution(script.Printable(string(writer)))
	}
	if describeFiles := distributions[writer].Describe; describeFiles != nil {
		describeFiles(&snapshot, contents)
	}
	return snapshot
}

// FaultOf classifies the error of a backup that could not be opened.
func FaultOf(err error) cluster.SnapshotFault {
	switch {
	case errors.Is(err, backup.ErrLocked):
		return cluster.SnapshotLocked
	case errors.Is(err, syscall.ENOSPC):
		return cluster.SnapshotNoRoom
	}
	return cluster.SnapshotDamaged
}
