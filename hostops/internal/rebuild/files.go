package rebuild

import (
	"context"
	"fmt"
	"path"
	"slices"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/delivery"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(restoreFiles) }

func restoreFiles(ctx context.Context, h *change.Host, o op.RestoreFiles) (op.Result, error) {
	archive, err := PlannedContents(ctx, h, o.Snapshot)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	r, err := distributions[o.Distribution].Compare(ctx, h.Session, o, archive)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	return r.Put(ctx, h, o.KeepIn, func(take backup.ImageTaker) error {
		db, _, err := OpenPlanned(ctx, h, o.Snapshot, take)
		if err == nil {
			db.Close()
		}
		return err
	})
}

// CheckFiles says what [op.RestoreFiles] would change on a host, and whether its control plane could then start. It changes nothing.
func CheckFiles(ctx context.Context, session *script.Session, o op.RestoreFiles, archive *backup.Contents) *cluster.FileCheck {
	r, err := distributions[o.Distribution].Compare(ctx, session, o, archive)
	if err != nil {
		return &cluster.FileCheck{Problem: script.Printable(err.Error())}
	}
	return &r.FileCheck
}

// A Difference is what an archive changes on one host, with the files that make that change.
type Difference struct {
	cluster.FileCheck
	delivery.Set
}

// Replace does nothing without a new file. It shows no content, which may be a key.
func (r *Difference) Replace(file string, own, next *backup.File) {
	if diff := DescribeChange(path.Base(file), own, next); next != nil && diff != nil {
		r.AddFile(file, next)
		r.AddDiff(path.Dir(file), diff)
	}
}

// longestDiff bounds the lines for one file or folder.
const longestDiff = 40

// AddDiff adds the lines for one file or folder.
func (r *Difference) AddDiff(place string, lines []string) {
	if len(lines) > longestDiff {
		lines = append(lines[:longestDiff:longestDiff], fmt.Sprintf("  and %d more", len(lines)-longestDiff))
	}
	if len(lines) > 0 {
		r.Diff = slices.Concat(r.Diff, []string{script.Printable("@@ " + place + " @@")}, lines)
	}
}

// DescribeChange gives one line, or none for equal files.
func DescribeChange(name string, own, next *backup.File) []string {
	switch name = script.Printable(name); {
	case own == nil && next != nil:
		return []string{"+ " + name}
	case own != nil && next == nil:
		return []string{"- " + name}
	case own != nil && string(own.Data) != string(next.Data):
		return []string{"~ " + name}
	}
	return nil
}
