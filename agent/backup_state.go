package agent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/internal/plan"
	"muster/internal/store"
)

// BackupState is what a store shows of a backup.
type BackupState string

// Only BackupProven counts as a backup.
const (
	BackupProven BackupState = "proven"
	// BackupNoQuorum is the copy of one member of a cluster without quorum.
	BackupNoQuorum BackupState = "no-quorum"
	// BackupNoRecord was never proven, or its run was cut off before the record.
	BackupNoRecord BackupState = "no-record"
	// BackupBadRecord has a record that is damaged, is of another file, or is of a later format.
	BackupBadRecord BackupState = "bad-record"
	// BackupMissing is a record whose file is gone.
	BackupMissing BackupState = "missing"
	// BackupAltered has another size or hash than its record.
	BackupAltered BackupState = "altered"
	// BackupUnreadable has a file or a record that the store lists, and does not give out.
	BackupUnreadable BackupState = "unreadable"
)

// Meaning says why a backup in this state does not count. It is empty for [BackupProven].
func (s BackupState) Meaning() string {
	return map[BackupState]string{
		BackupNoQuorum:   "it is the copy of one member of a cluster without quorum, and may lack the last writes",
		BackupNoRecord:   "it has no record, since it was never proven or its run was cut off",
		BackupBadRecord:  "its record is damaged, is that of another file, or was written by a newer muster",
		BackupMissing:    "the file is gone, and only its record is left",
		BackupAltered:    "it no longer matches its record",
		BackupUnreadable: "it cannot be read",
	}[s]
}

// A StoredBackup is a file with a name that muster gives, a record of such a file, or both.
type StoredBackup struct {
	// File is its path, as --snapshot takes it.
	File   string        `json:"file"`
	Time   time.Time     `json:"time"`
	Size   int64         `json:"size,string"`
	State  BackupState   `json:"state"`
	Record *BackupRecord `json:"record,omitempty"`

	name string
	// Either object is zero if it is not there.
	file, record store.Object
	// checked is set once the file's content has been compared with its record.
	checked bool
	// errRead is why it is unreadable.
	errRead error
}

// fault says why the backup does not count. It is empty for a proven one.
func (b *StoredBackup) fault() string {
	if b.errRead != nil {
		return b.errRead.Error()
	}
	return b.State.Meaning()
}

// wasProven also holds for a backup that has been damaged or lost since.
func (b *StoredBackup) wasProven() bool {
	return b.State != BackupNoRecord && (b.Record == nil || !b.Record.NoQuorum)
}

// isFromTheFuture holds for the backup of a run whose clock was ahead. It must not hide the real ones until its day has come.
func (b *StoredBackup) isFromTheFuture() bool { return time.Until(b.Time) > time.Hour }

// check reads the file whole, and changes its state unless it has the hash of its record. It fails only if the whole store does.
// A store's own ETag would not do, since that stays the same when a disk of the store goes bad.
func (c *Catalog) check(ctx context.Context, b *StoredBackup) error {
	if b.checked || b.State != BackupProven && b.State != BackupNoQuorum {
		return nil
	}
	hash := sha256.New()
	err := c.store.Read(ctx, b.name, func(r io.Reader) error {
		_, err := io.Copy(hash, r)
		return err
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, fs.ErrPermission):
		return err
	// MinIO answers for a damaged object as it does when it is overloaded. If the record can be read, the file is at fault.
	case errors.Is(err, store.ErrUnavailable) && c.store.Read(ctx, b.record.Name, func(io.Reader) error { return nil }) != nil:
		return err
	case err != nil:
		b.State, b.errRead = BackupUnreadable, err
	case hex.EncodeToString(hash.Sum(nil)) != b.Record.SHA256:
		b.State = BackupAltered
	}
	b.checked = true
	return nil
}

// CheckNewest marks each backup of the observed clusters that no longer has the hash of its record.
// It stops at the newest sound one of each CA and kube-system, since no older one can change an audit.
func (c *Catalog) CheckNewest(ctx context.Context, observations *Observations) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(backupsAtOnce)
	for i := range observations.Clusters {
		backups := c.of(observations.Clusters[i].Name)
		group.Go(func() error {
			var sound []*BackupRecord
			for i := range backups {
				b := &backups[i]
				if b.State != BackupProven || b.isFromTheFuture() || slices.ContainsFunc(sound, b.Record.isOfSameCluster) {
					continue
				}
				if err := c.check(ctx, b); err != nil {
					return err
				}
				if b.State == BackupProven {
					sound = append(sound, b.Record)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// asBackups takes those that are proven, or that once were.
func asBackups(stored []StoredBackup) (backups []plan.Backup) {
	for _, b := range stored {
		r := b.Record
		if r == nil || r.NoQuorum || b.State == BackupMissing {
			continue
		}
		backup := plan.Backup{File: b.File, Encrypted: r.Encrypted, Time: b.Time, CA: r.CA, Origin: r.Origin, OriginHash: r.OriginHash}
		if b.State != BackupProven {
			backup.Altered = r.File
		}
		backups = append(backups, backup)
	}
	return backups
}
