package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/inventory"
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
	// Unproven is a file that was kept for want of a better one, with a sound database or with none.
	// Error says what is in doubt.
	Unproven string `json:"unproven,omitempty"`
	// Faults say what was wrong on each member that was passed over, or that a majority contradicts.
	Faults []MemberFault `json:"faults,omitempty"`
	Pruned []string      `json:"pruned,omitempty"`
	Error  string        `json:"error,omitempty"`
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
// fails is part of the result. The error is set only if nothing was contacted.
func (a *Agent) Backup(ctx context.Context, fleet *inventory.Fleet, options BackupOptions) (*Backups, error) {
	recipients, _, err := readRecipients(options.EncryptTo)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(options.To, 0o700); err != nil {
		return nil, fmt.Errorf("%w; name a folder that can be written", err)
	}
	deleteAbandoned(options.To)
	// Records that cannot be read must not keep a backup from being taken. Only pruning depends on them.
	records, errRead := ReadBackups(options.To)
	earlier := byCluster(records)
	all := &Backups{Header: header(KindBackups), CreatedAt: now(), Clusters: make([]ClusterBackup, len(fleet.Clusters))}
	var group errgroup.Group
	group.SetLimit(min(backupsAtOnce, a.slots.count()))
	for i, c := range fleet.Clusters {
		group.Go(func() error {
			name := cluster.Name(c.Name)
			run := &backupRun{survey: a.newSurvey(c, keepOpen), folder: options.To, recipients: recipients, earlier: earlier[name]}
			run.upgradeTo = options.upgradeTo
			defer run.close()
			result := run.backUp(ctx)
			result.Name = name
			if result.Record != nil && options.Keep > 0 {
				result.prune(options.To, earlier[name], options.Keep, errRead)
			}
			all.Clusters[i] = result
			return nil
		})
	}
	_ = group.Wait()
	return all, nil
}
