package rebuild

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/delivery"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(restoreFiles) }

func restoreFiles(ctx context.Context, h *change.Host, o op.RestoreFiles) (op.Result, error) {
	archive, err := filesToGive(ctx, h, o)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	r, err := distributions[o.Distribution].Compare(ctx, h.Session, o, archive)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	if o.From != "" && len(r.Lacks) > 0 {
		return op.Result{}, op.Blocked(fmt.Errorf("it lacks %s, which %s cannot give it", strings.Join(r.Lacks, ", "), o.From))
	}
	if o.Distribution == cluster.Kubeadm {
		if err := prepareDataDir(ctx, h, o.KeepIn, ""); err != nil {
			return op.Result{}, op.Blocked(err)
		}
	}
	return r.Put(ctx, h, o.KeepIn, func(take backup.ImageTaker) error {
		db, _, err := OpenPlanned(ctx, h, o.Snapshot, take)
		if err == nil {
			db.Close()
		}
		return err
	})
}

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

// QuotaOf reads the value of etcd's quota-backend-bytes. It is 0 if the quota is switched off.
func QuotaOf(setting string) int64 {
	const etcdDefault = 2 << 30
	quota, _ := strconv.ParseInt(setting, 10, 64)
	return max(0, cmp.Or(quota, etcdDefault))
}
