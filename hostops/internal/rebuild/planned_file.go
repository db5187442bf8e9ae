package rebuild

import (
	"context"
	"errors"
	"fmt"
	"os"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
)

// openAsPlanned fails unless the file is the very one that the plan was made for.
func (f SnapshotFile) openAsPlanned(
	ctx context.Context, planned *cluster.Snapshot, images backup.ImageTaker,
) (*backup.Scratch, *backup.Contents, error) {
	db, contents, err := f.open(ctx, images)
	switch {
	case errors.Is(err, backup.ErrLocked):
		err = fmt.Errorf("%s: %w; pass --decrypt-key", planned, err)
	case errors.Is(err, os.ErrNotExist):
		err = fmt.Errorf("%w; say where it is with --snapshot", err)
	case err != nil:
		err = fmt.Errorf("%s: %w", planned, err)
	case contents.SHA256 != planned.SHA256:
		db.Close()
		err = fmt.Errorf("%s is not the file that the plan was made for", planned)
	}
	return db, contents, err
}

// Planned returns the contents of the file that a plan was made for. It reads the file only if this run has not done so.
func (f SnapshotFile) Planned(ctx context.Context, planned *cluster.Snapshot) (*backup.Contents, error) {
	if contents := f.Opener.Opened(planned.SHA256); contents != nil {
		return contents, nil
	}
	db, contents, err := f.openAsPlanned(ctx, planned, nil)
	if err == nil {
		db.Close()
	}
	return contents, err
}

func plannedFile(h *change.Host, planned *cluster.Snapshot) (SnapshotFile, error) {
	file := SnapshotFile{Path: planned.Path, Opener: h.Backups}
	if planned.Host == "" {
		return file, nil
	}
	holder, err := h.Peer(planned.Host)
	if err == nil {
		file.Session = holder.Session
	}
	return file, err
}

// PlannedContents is [SnapshotFile.Planned] for a file that may lie on a locked host.
func PlannedContents(ctx context.Context, h *change.Host, planned *cluster.Snapshot) (*backup.Contents, error) {
	file, err := plannedFile(h, planned)
	if err != nil {
		return nil, err
	}
	return file.Planned(ctx, planned)
}

// OpenPlanned also returns the database, in a scratch file that the caller must close.
func OpenPlanned(
	ctx context.Context, h *change.Host, planned *cluster.Snapshot, images backup.ImageTaker,
) (*backup.Scratch, *backup.Contents, error) {
	file, err := plannedFile(h, planned)
	if err != nil {
		return nil, nil, err
	}
	return file.openAsPlanned(ctx, planned, images)
}
