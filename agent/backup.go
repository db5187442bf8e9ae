package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"filippo.io/age"
	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/internal/store"
	"muster/inventory"
)

// backupsAtOnce is low, since each streams a whole database to this machine.
const backupsAtOnce = 8

// BackupOptions adjusts Backup.
type BackupOptions struct {
	// To is made if it is a folder that is not there.
	To   store.Place
	Keep Retention
	// EncryptTo are age or SSH public keys, or files with one on each line. A bucket needs these, or Plaintext.
	EncryptTo []string
	Plaintext bool
	// StateDir is the folder of the journal. Without one, none is kept.
	StateDir string

	// upgradeTo is set on the backup before an upgrade.
	upgradeTo string
}

// Backups is the receipt for one call of Backup. Clusters are in the inventory's order.
type Backups struct {
	Header
	CreatedAt time.Time       `json:"createdAt"`
	Clusters  []ClusterBackup `json:"clusters"`
}

// ClusterBackup is the receipt for one cluster. Error may be set beside File, if pruning has failed.
type ClusterBackup struct {
	Name cluster.Name `json:"name"`
	// File and Record are set only for a backup that was proven.
	File   string        `json:"file,omitempty"`
	Record *BackupRecord `json:"record,omitempty"`
	// Unproven is a file that was kept since no better one could be had. Its database is sound, if it has one.
	// Error says what is in doubt. NoQuorum is set if the file is the copy of one member of a cluster without quorum.
	Unproven string `json:"unproven,omitempty"`
	NoQuorum bool   `json:"noQuorum,omitempty"`
	// Faults say what was wrong on each member that was passed over, or that a majority contradicts.
	Faults []MemberFault `json:"faults,omitempty"`
	Pruned []string      `json:"pruned,omitempty"`
	// Locked are the backups that were due to be pruned, and that the store protects.
	Locked []KeptBackup `json:"locked,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// MemberFault is what a backup has found wrong on one host.
type MemberFault struct {
	Host    cluster.HostID `json:"host"`
	Message string         `json:"message"`
}

// Complete reports whether all went well in every cluster.
func (b *Backups) Complete() bool {
	return !slices.ContainsFunc(b.Clusters, func(c ClusterBackup) bool { return c.Error != "" })
}

// Backup writes one proven backup of each cluster, and changes no host. A cluster that
// fails is part of the result. The error is set only if no host was contacted.
func (a *Agent) Backup(ctx context.Context, fleet *inventory.Fleet, options BackupOptions) (*Backups, error) {
	recipients, err := options.checkKeys()
	if err != nil {
		return nil, err
	}
	names := NamesIn(fleet)
	j := a.beginBackupJournal(options.StateDir, names)
	defer j.close()
	run := &fleetBackup{agent: a, BackupOptions: options, recipients: recipients}
	if err := run.open(ctx, names); err != nil {
		for _, name := range names {
			j.backupEnded(ClusterBackup{Name: name, Error: err.Error()})
		}
		return nil, err
	}
	defer run.catalog.Close()
	all := &Backups{Header: header(KindBackups), CreatedAt: now(), Clusters: make([]ClusterBackup, len(fleet.Clusters))}
	var group errgroup.Group
	group.SetLimit(min(backupsAtOnce, a.slots.count()))
	for i, c := range fleet.Clusters {
		group.Go(func() error {
			all.Clusters[i] = run.backUp(ctx, c)
			j.backupEnded(all.Clusters[i])
			return nil
		})
	}
	_ = group.Wait()
	return all, nil
}

// A fleetBackup is what the clusters of one call of Backup share.
type fleetBackup struct {
	BackupOptions
	agent      *Agent
	recipients []age.Recipient
	catalog    *Catalog
	// errCatalog is why the earlier backups are unknown, if they are.
	errCatalog error

	mu sync.Mutex
	// failures are the errors of the store since it last took a file.
	failures []error
}

// open fails if the store cannot be written, so that no database is streamed in vain.
func (f *fleetBackup) open(ctx context.Context, names []cluster.Name) error {
	to, err := store.Open(f.To, f.agent.stores)
	if err != nil {
		return err
	}
	f.catalog = &Catalog{store: to}
	if err := to.Prepare(ctx, backupName.MatchString); err != nil {
		to.Close()
		return err
	}
	// Records that cannot be read must not keep a backup from being taken.
	if f.errCatalog = f.catalog.read(ctx, Named(names...), nil); f.errCatalog != nil && ctx.Err() == nil {
		f.agent.log.Warn("the earlier backups are unknown", "error", f.errCatalog)
	}
	return nil
}

func (f *fleetBackup) backUp(ctx context.Context, c inventory.Cluster) ClusterBackup {
	name := cluster.Name(c.Name)
	if err := f.givenUp(); err != nil {
		return ClusterBackup{Name: name, Error: err.Error()}
	}
	run := &backupRun{
		survey: f.agent.newSurvey(c, keepOpen), catalog: f.catalog, earlierUnknown: f.errCatalog != nil,
		recipients: f.recipients, upgradeTo: f.upgradeTo,
	}
	result := run.backUp(ctx)
	run.close()
	result.Name = name
	f.noteOutcome(result, run.errStore)
	if result.Record == nil || f.Keep == (Retention{}) {
		return result
	}
	err := f.errCatalog
	if err == nil {
		_, expired := f.Keep.divide(result.Record, f.catalog.of(name))
		result.Pruned, result.Locked, err = f.catalog.delete(ctx, expired)
	}
	if err != nil {
		result.Error = "the backup is whole, but older ones could not be deleted: " + err.Error()
	}
	return result
}

func (f *fleetBackup) noteOutcome(result ClusterBackup, errStore error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if errStore != nil && !errors.Is(errStore, fs.ErrExist) {
		f.failures = append(f.failures, errStore)
	} else if result.Record != nil {
		f.failures = nil
	}
}

// givenUp fails once the store seems to be full or gone. Every other cluster would then stream a snapshot in vain, for hours.
// One short outage can fail all the uploads that are under way, so the failures must be more than those.
func (f *fleetBackup) givenUp() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if n := len(f.failures); n > backupsAtOnce {
		return fmt.Errorf("it was not tried, since the store has failed %d times in a row: %w", n, f.failures[n-1])
	}
	return nil
}

// NamesIn lists a fleet's clusters.
func NamesIn(fleet *inventory.Fleet) []cluster.Name {
	names := make([]cluster.Name, len(fleet.Clusters))
	for i, c := range fleet.Clusters {
		names[i] = cluster.Name(c.Name)
	}
	return names
}
