package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/internal/store"
)

// delete takes each file before its record, since nothing would ever delete a file without one. It ends at the first failure.
func (c *Catalog) delete(ctx context.Context, expired []StoredBackup) (deleted []string, locked []KeptBackup, err error) {
	for _, b := range expired {
		if ctx.Err() != nil {
			return deleted, locked, errors.New("the run was interrupted")
		}
		switch err := c.store.Delete(context.WithoutCancel(ctx), b.name, b.record.Name); {
		case errors.Is(err, store.ErrLocked):
			locked = append(locked, KeptBackup{b.File, err.Error()})
		case err != nil:
			return deleted, locked, err
		default:
			deleted = append(deleted, b.File)
		}
	}
	return deleted, locked, nil
}

// Pruning is the receipt for one call of Prune. Clusters are in the order of their names.
type Pruning struct {
	Header
	CreatedAt time.Time `json:"createdAt"`
	// DryRun is set if Pruned has only what would be deleted.
	DryRun   bool             `json:"dryRun,omitempty"`
	Clusters []ClusterPruning `json:"clusters"`
}

// ClusterPruning is the receipt for one cluster.
type ClusterPruning struct {
	Name   cluster.Name `json:"name"`
	Kept   []KeptBackup `json:"kept,omitempty"`
	Pruned []string     `json:"pruned,omitempty"`
	Locked []KeptBackup `json:"locked,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// Complete reports whether all went well in every cluster.
func (p *Pruning) Complete() bool {
	return !slices.ContainsFunc(p.Clusters, func(c ClusterPruning) bool { return c.Error != "" })
}

// Prune deletes the backups that no rule keeps. It deletes none of a cluster whose newest backup is not as its record has it.
func (c *Catalog) Prune(ctx context.Context, keep Retention, dryRun bool) *Pruning {
	names := c.Names()
	all := &Pruning{Header: header(KindPruning), CreatedAt: now(), DryRun: dryRun, Clusters: make([]ClusterPruning, len(names))}
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for i, name := range names {
		group.Go(func() error {
			all.Clusters[i].Name = name
			if err := c.prune(ctx, keep, dryRun, &all.Clusters[i]); err != nil {
				all.Clusters[i].Error = err.Error()
			}
			return nil
		})
	}
	_ = group.Wait()
	return all
}

func (c *Catalog) prune(ctx context.Context, keep Retention, dryRun bool, result *ClusterPruning) (err error) {
	backups := c.of(result.Name)
	i := slices.IndexFunc(backups, func(b StoredBackup) bool { return b.wasProven() && !b.isFromTheFuture() })
	if i < 0 {
		i = len(backups)
	}
	for _, b := range backups[:i] {
		result.Kept = append(result.Kept, KeptBackup{b.File, cmp.Or(b.fault(), "it is dated in the future")})
	}
	if i == len(backups) {
		return nil
	}
	newest := &backups[i]
	var kept []KeptBackup
	var expired []StoredBackup
	if newest.State == BackupProven {
		kept, expired = keep.divide(newest.Record, backups[i+1:])
	}
	if len(expired) > 0 {
		err = c.check(ctx, newest)
	}
	if err == nil && newest.State != BackupProven {
		err = errors.New(newest.fault())
	}
	if err != nil {
		return fmt.Errorf("nothing is deleted, since the newest backup, %s, is in doubt: %w", newest.name, err)
	}
	result.Kept = slices.Concat(result.Kept, []KeptBackup{{newest.File, "it is the newest proven backup"}}, kept)
	if dryRun {
		result.Pruned = filesOf(expired)
		return nil
	}
	result.Pruned, result.Locked, err = c.delete(ctx, expired)
	return err
}

func filesOf(backups []StoredBackup) (files []string) {
	for _, b := range backups {
		files = append(files, b.File)
	}
	return files
}

// ForeseeBackup says what Backup would delete if every cluster were still that of its newest backup, and gave a proven one now.
// It contacts no host, and changes nothing.
func (a *Agent) ForeseeBackup(ctx context.Context, names []cluster.Name, options BackupOptions) (*Pruning, error) {
	if _, err := options.checkKeys(); err != nil {
		return nil, err
	}
	all := &Pruning{Header: header(KindPruning), CreatedAt: now(), DryRun: true, Clusters: []ClusterPruning{}}
	catalog, err := ReadCatalog(ctx, options.To, Named(names...), a.stores)
	if errors.Is(err, fs.ErrNotExist) {
		// Backup would make the folder.
		return all, nil
	} else if err != nil {
		return nil, err
	}
	defer catalog.Close()
	for _, name := range catalog.Names() {
		backups := catalog.of(name)
		next := BackupRecord{}
		if i := slices.IndexFunc(backups, func(b StoredBackup) bool { return b.State == BackupProven && !b.isFromTheFuture() }); i >= 0 {
			next = *backups[i].Record
		}
		next.Time, next.UpgradeTo = all.CreatedAt, ""
		kept, expired := options.Keep.divide(&next, backups)
		all.Clusters = append(all.Clusters, ClusterPruning{Name: name, Kept: kept, Pruned: filesOf(expired)})
	}
	return all, nil
}
