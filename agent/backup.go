package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"filippo.io/age"
	"golang.org/x/sync/errgroup"

	"muster/agent/internal/executor"
	"muster/cluster"
	"muster/inventory"
	"muster/plays"
)

// backupsAtOnce is low, since each streams a whole database to this machine.
const backupsAtOnce = 8

// BackupOptions adjusts Backup.
type BackupOptions struct {
	// To is the folder. It is made if it is not there.
	To string
	// Keep is how many backups of each cluster stay. With 0, all do.
	Keep int
	// EncryptTo are age or SSH public keys, or files with one on each line.
	EncryptTo []string
}

// Backups is the receipt for one call of Backup. Clusters are in the inventory's order.
type Backups struct {
	Header
	CreatedAt time.Time       `json:"createdAt"`
	Clusters  []ClusterBackup `json:"clusters"`
}

// ClusterBackup is the receipt for one cluster. Error may be set beside File, if pruning has failed.
type ClusterBackup struct {
	Name   cluster.Name  `json:"name"`
	File   string        `json:"file,omitempty"`
	Record *BackupRecord `json:"record,omitempty"`
	Pruned []string      `json:"pruned,omitempty"`
	Error  string        `json:"error,omitempty"`
}

// Complete reports whether all went well in every cluster.
func (b *Backups) Complete() bool {
	return !slices.ContainsFunc(b.Clusters, func(c ClusterBackup) bool { return c.Error != "" })
}

// Backup writes one verified backup of each cluster, and changes no host. A cluster that
// fails is part of the result. The error is set only if nothing was contacted.
func (a *Agent) Backup(ctx context.Context, fleet *inventory.Fleet, options BackupOptions) (*Backups, error) {
	recipients, err := readRecipients(options.EncryptTo)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(options.To, 0o700); err != nil {
		return nil, fmt.Errorf("%w; name a folder that can be written", err)
	}
	deleteAbandoned(options.To)
	all := &Backups{Header: header(KindBackups), CreatedAt: now(), Clusters: make([]ClusterBackup, len(fleet.Clusters))}
	var group errgroup.Group
	group.SetLimit(min(backupsAtOnce, a.slots.count()))
	for i, c := range fleet.Clusters {
		group.Go(func() error {
			result := &all.Clusters[i]
			result.Name = cluster.Name(c.Name)
			if record, err := a.backUp(ctx, c, options.To, recipients); err != nil {
				result.Error = err.Error()
			} else {
				result.Record = record
				result.File = filepath.Join(options.To, record.File)
			}
			return nil
		})
	}
	_ = group.Wait()
	if options.Keep > 0 {
		all.prune(options.To, options.Keep)
	}
	return all, nil
}

// backUp tries each healthy member in turn. The leader comes last, since a snapshot takes from its disk.
func (a *Agent) backUp(ctx context.Context, c inventory.Cluster, folder string, recipients []age.Recipient) (*BackupRecord, error) {
	if ctx.Err() != nil {
		return nil, executor.ErrInterrupted
	}
	s := a.newSurvey(c, keepOpen)
	defer s.close()
	obs := s.look(ctx, executor.Look{})
	witnesses := plays.StandingOf(&obs).Witnesses
	var followers, leaders []int
	for i, h := range obs.Hosts {
		switch {
		case !slices.Contains(witnesses, h.ID):
		case h.Etcd.Status.Leader == h.Etcd.Status.MemberID:
			leaders = append(leaders, i)
		default:
			followers = append(followers, i)
		}
	}
	var failed error
	for _, i := range append(followers, leaders...) {
		h := obs.Hosts[i]
		record := newBackupRecord(obs.Name, &h, len(recipients) > 0)
		err := record.write(folder, recipients, func(w io.Writer) error { return s.readers[i].Backup(ctx, h, record.Time, w) })
		if err == nil {
			return record, nil
		}
		failed = cmp.Or(failed, fmt.Errorf("from %s: %w", h.ID, err))
	}
	if ctx.Err() != nil {
		return nil, executor.ErrInterrupted
	}
	return nil, cmp.Or(failed, errors.New("no healthy member of its etcd was found; `muster audit` says why"))
}

func newBackupRecord(name cluster.Name, h *cluster.Host, encrypted bool) *BackupRecord {
	record := &BackupRecord{
		Header: header(KindBackupRecord), Cluster: name, Time: now(), Host: h.ID, Encrypted: encrypted,
		CA: h.Etcd.CA, Origin: h.Etcd.Origin, ClusterID: h.Etcd.Status.ClusterID, Revision: h.Etcd.Status.Revision,
		Distribution: h.Distribution, Version: cmp.Or(h.K0s.Version, h.Pod.Version), EtcdVersion: h.Etcd.Status.Version,
	}
	extension := ".db"
	if h.Distribution == cluster.K0s {
		extension = ".tar.gz"
	}
	if encrypted {
		extension += ".age"
	}
	record.File = url.QueryEscape(string(name)) + record.Time.Format("_20060102T150405Z") + extension
	return record
}

// write puts the backup in place, and then its record. So a record shows that a file was whole.
func (r *BackupRecord) write(folder string, recipients []age.Recipient, stream func(io.Writer) error) error {
	path := filepath.Join(folder, r.File)
	hash := sha256.New()
	size, err := writeWhole(path, func(file io.Writer) error {
		if len(recipients) == 0 {
			return stream(io.MultiWriter(file, hash))
		}
		encrypted, err := age.Encrypt(io.MultiWriter(file, hash), recipients...)
		if err != nil {
			return err
		}
		return errors.Join(stream(encrypted), encrypted.Close())
	})
	if err != nil {
		return err
	}
	r.Size = size
	r.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return r.save(path)
}
