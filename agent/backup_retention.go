package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/internal/store"
)

// Retention says which backups of a cluster stay. One stays if any rule keeps it. The zero value keeps all.
type Retention struct {
	// Last keeps that many of the newest.
	Last int
	// Each of these keeps the newest backup of that many days, ISO weeks or months, in UTC.
	// Only a period with a backup counts, so that a month in which none was taken does not cost the older ones.
	Daily, Weekly, Monthly int
}

// A KeptBackup is one that was not deleted, with the reason.
type KeptBackup struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// A rule keeps the newest backup of each period, until it has none left.
type rule struct {
	name   string
	left   int
	period func(time.Time) string
	// last is the period of the last backup that it has kept.
	last string
}

func (r Retention) rules() []rule {
	format := func(layout string) func(time.Time) string {
		return func(t time.Time) string { return t.UTC().Format(layout) }
	}
	return []rule{
		{name: "--keep", left: r.Last},
		{name: "--keep-daily", left: r.Daily, period: format(time.DateOnly)},
		{name: "--keep-weekly", left: r.Weekly, period: func(t time.Time) string { return fmt.Sprint(t.UTC().ISOWeek()) }},
		{name: "--keep-monthly", left: r.Monthly, period: format("2006-01")},
	}
}

// keeping names the rules that keep a backup of that time. They must be asked for the newest first.
func keeping(rules []rule, taken time.Time) (names []string) {
	for i := range rules {
		r := &rules[i]
		if r.left == 0 || r.period != nil && r.period(taken) == r.last {
			continue
		}
		if r.left--; r.period != nil {
			r.last = r.period(taken)
		}
		names = append(names, r.name)
	}
	return names
}

// sort divides the other backups under a cluster's name, the newest first. newest is proven, is not among them, and so always stays.
//
// With --keep 1 --keep-daily 2:
//
//	Wednesday 14:00   newest          --keep, --keep-daily
//	Wednesday 02:00                   expired, since its day has a newer one
//	Monday    02:00                   --keep-daily, since Tuesday has none
//	Sunday    02:00   of another CA   stays: a wiped controller's empty cluster must not push out the backups that could undo that
//	Saturday  02:00   revision 9e9    stays: nor must the stale side of a recovered cluster, whose revision is lower
//	Friday    02:00                   expired
func (r Retention) sort(newest *BackupRecord, others []StoredBackup) (kept []KeptBackup, expired []StoredBackup) {
	rules := r.rules()
	keeping(rules, newest.Time)
	hasWayBack := newest.UpgradeTo != ""
	for _, b := range others {
		var reasons []string
		switch {
		case r == Retention{}:
			reasons = []string{"no retention is set"}
		case b.Record == nil || b.Record.NoQuorum || b.State != BackupProven && b.State != BackupMissing:
			reasons = []string{b.fault()}
		case !b.Record.isOfSameCluster(newest):
			reasons = []string{"it has another CA or kube-system than the newest"}
		case b.Time.After(newest.Time) || b.Record.Revision > newest.Revision:
			reasons = []string{"it has a later time or a higher revision than the newest"}
		case b.State == BackupMissing:
			// A record without its file takes no backup's place. It stays as evidence for as long as the file would have.
			reasons = keeping(slices.Clone(rules), b.Time)
		default:
			reasons = keeping(rules, b.Time)
			if b.Record.UpgradeTo != "" && !hasWayBack {
				hasWayBack, reasons = true, append(reasons, "rollback needs it")
			}
		}
		if len(reasons) == 0 {
			expired = append(expired, b)
		} else {
			kept = append(kept, KeptBackup{b.File, strings.Join(reasons, ", ")})
		}
	}
	return kept, expired
}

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
		kept, expired = keep.sort(newest.Record, backups[i+1:])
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
	_, _, err := readRecipients(options.EncryptTo)
	if err := errors.Join(err, checkEncryption(options.To, options.EncryptTo, options.Plaintext)); err != nil {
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
		kept, expired := options.Keep.sort(&next, backups)
		all.Clusters = append(all.Clusters, ClusterPruning{Name: name, Kept: kept, Pruned: filesOf(expired)})
	}
	return all, nil
}
