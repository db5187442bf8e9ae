package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/internal/report"
	"muster/internal/store"
	"muster/inventory"
)

func (a *app) backups() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backups",
		Short: "List, verify and prune stored backups; contact no host",
		Long: `Work on the backups in a folder, or in s3://BUCKET/PREFIX with the usual AWS_*
variables. No inventory is needed. 'muster backup' takes a backup.`,
		Example: `  muster backups list s3://ops/etcd
  muster backups verify backups/ --decrypt-key key.txt`,
		// Without this, a mistyped verb in a timer would print the help and succeed.
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say what to do: `muster backups list PLACE`, verify or prune; `muster backup` takes a backup")
		},
	}
	cmd.AddCommand(a.listBackups(), a.verifyBackups(), a.pruneBackups())
	return cmd
}

// catalogFlags are those of every verb under `backups`.
type catalogFlags struct {
	selection  inventory.Selection
	options    store.Options
	format     report.Format
	mayBeEmpty bool
}

func (f *catalogFlags) register(cmd *cobra.Command, formats []report.Format) {
	cmd.Args = arguments(1, 1)
	clusterFlag(cmd, &f.selection.Clusters)
	excludeFlag(cmd, &f.selection.Excluded)
	parsedFlag(cmd, &f.options.Timeout, "timeout", "time", "time limit for a bucket that makes no progress (default 30s)",
		plan.DurationFrom(100*time.Millisecond))
	outputFlag(cmd, &f.format, formats)
}

// read fails for a place or a --cluster without any backup. A timer with a typo would otherwise succeed for ever.
func (f *catalogFlags) read(ctx context.Context, place string) (*agent.Catalog, error) {
	selected, err := f.selection.Compile()
	if err := errors.Join(err, plan.CheckPlace(place)); err != nil {
		return nil, err
	}
	wanted := agent.Wanted{Has: func(name cluster.Name) bool { return selected(string(name), nil) }}
	catalog, err := agent.ReadCatalog(ctx, store.Place(place), wanted, f.options)
	if err != nil {
		return nil, err
	}
	for _, glob := range f.selection.Clusters {
		matches, _ := inventory.Selection{Clusters: []string{glob}}.Compile()
		if !slices.ContainsFunc(catalog.Names(), func(name cluster.Name) bool { return matches(string(name), nil) }) {
			catalog.Close()
			return nil, fmt.Errorf("%s has no backup of a cluster that matches %q; without --cluster, `muster backups list` shows all",
				place, glob)
		}
	}
	if len(catalog.Names()) == 0 && !f.mayBeEmpty {
		catalog.Close()
		return nil, fmt.Errorf("%s has no backup; give the very place of `muster backup --to`, and not one above it", place)
	}
	return catalog, nil
}

func (a *app) listBackups() *cobra.Command {
	f := catalogFlags{mayBeEmpty: true}
	cmd := &cobra.Command{
		Use:   "list PLACE",
		Short: "Show each cluster's backups",
		Long: `Show each cluster's backups, the newest first, with age, size, revision and
version. It reads only their records, so a file that is damaged and has kept its
size shows only in 'muster backups verify'. A file without a record is shown
too, and so is a record without its file.`,
		Example: `  muster backups list backups/
  muster backups list s3://ops/etcd --cluster 'edge-*' -o csv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			catalog, err := f.read(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer catalog.Close()
			return report.BackupList(a.Out, catalog.List(), f.format)
		},
	}
	f.register(cmd, report.BackupListFormats)
	return cmd
}

type drillFlags struct {
	catalogFlags
	webhook webhookFlags
	drill   agent.DrillOptions
}

func (a *app) verifyBackups() *cobra.Command {
	var f drillFlags
	cmd := &cobra.Command{
		Use:   "verify PLACE",
		Short: "Rehearse the restore of each cluster's newest backup",
		Long: `Do on this machine what a restore would: check the file's hash, decrypt it,
build a member from it and read that whole, match its key pairs, decrypt a
Secret with its keys, and count its objects by kind. The data passes through
TMPDIR, which needs room for the largest database three times.

Exits 3 if a backup fails, and otherwise 4 if one could not be checked.`,
		Example: `  muster backups verify s3://ops/etcd --decrypt-key key.txt
  muster backups verify backups/ --all --cluster edge-berlin -o junit`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args[0]) },
	}
	cmd.Flags().StringArrayVar(&f.drill.Keys, "decrypt-key", nil, "age identity or private SSH key `file` that opens the backups; repeats")
	cmd.Flags().BoolVar(&f.drill.All, "all", false, "take every backup with a record, and not only the newest")
	f.webhook.register(cmd)
	f.register(cmd, report.DrillFormats)
	return cmd
}

func (f *drillFlags) run(ctx context.Context, a *app, place string) error {
	if err := f.webhook.open(a, "muster backups verify"); err != nil {
		return err
	}
	catalog, err := f.read(ctx, place)
	if err != nil {
		return err
	}
	defer catalog.Close()
	if a.interactive() {
		f.drill.AskSecret = a.askSecret
		f.drill.Logger = hclog.New(&hclog.LoggerOptions{Output: a.Err, TimeFormat: time.TimeOnly})
	}
	drill, err := catalog.Drill(ctx, f.drill)
	if err != nil {
		return err
	}
	a.raise(drill.Has(agent.DrillFailed), ExitFindings)
	a.raise(drill.Has(agent.DrillUnchecked), ExitIncomplete)
	defer a.post(ctx, report.DrillNews(drill))
	return report.Drill(a.Out, drill, f.format)
}

type pruneFlags struct {
	catalogFlags
	webhook webhookFlags
	keep    agent.Retention
	dryRun  bool
}

func (a *app) pruneBackups() *cobra.Command {
	var f pruneFlags
	cmd := &cobra.Command{
		Use:   "prune PLACE --keep N",
		Short: "Delete the backups that no --keep flag keeps",
		Long: `Apply a retention as 'muster backup' does, without taking a backup. So the key
that takes the backups need not be allowed to delete. Each cluster's newest
proven backup always stays. It is read whole first. If it is damaged or gone,
nothing of that cluster is deleted.

A locked backup is reported and stays. Exits 4 if any other cannot be deleted.`,
		Example: `  muster backups prune s3://ops/etcd --keep-daily 7 --keep-monthly 12 --dry-run`,
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args[0]) },
	}
	retentionFlags(cmd, &f.keep)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show what would be deleted, and why the rest would stay")
	f.webhook.register(cmd)
	f.register(cmd, report.BasicFormats)
	return cmd
}

func (f *pruneFlags) run(ctx context.Context, a *app, place string) error {
	if err := f.webhook.openForRun(a, "muster backups prune", f.dryRun); err != nil {
		return err
	}
	if f.keep == (agent.Retention{}) {
		return errors.New("say what is to stay, with --keep, --keep-daily, --keep-weekly or --keep-monthly")
	}
	catalog, err := f.read(ctx, place)
	if err != nil {
		return err
	}
	defer catalog.Close()
	pruning := catalog.Prune(ctx, f.keep, f.dryRun)
	a.raise(!pruning.Complete(), ExitIncomplete)
	defer a.post(ctx, report.PruningNews(pruning))
	return report.Pruning(a.Out, pruning, f.format)
}
