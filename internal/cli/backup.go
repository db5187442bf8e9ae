package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/report"
)

type backupFlags struct {
	connectFlags
	webhook webhookFlags
	backup  agent.BackupOptions
	dryRun  bool
	format  report.Format
}

func (a *app) backup() *cobra.Command {
	var f backupFlags
	cmd := &cobra.Command{
		Use:   "backup -i FILE... --to PLACE",
		Short: "Write a verified backup of each cluster; change nothing",
		Long: `Stream a snapshot from a healthy member of each cluster, check every page and
key of it, and compare that member's data with its peers'. It goes into an
archive with the PKI, the configuration and the files that this names. On k0s,
both 'muster run restore' and 'k0s restore' read that.

PLACE is a folder, or s3://BUCKET/PREFIX with the usual AWS_* variables.
A backup holds every secret of its cluster, so a bucket needs --encrypt-to.

A backup stays if any --keep flag keeps it, and without those flags all stay.
Older ones are deleted only after a new one is proven.

Exits 4 unless every cluster has a proven backup.`,
		Example: `  muster backup -i fleet.yaml --to backups/
  muster backup -i sites/ --to s3://ops/etcd --encrypt-to ops-keys.txt \
      --keep-daily 7 --keep-weekly 4 --keep-monthly 12`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), a) },
	}
	placeFlag(cmd, &f.backup.To, "to", "folder or s3://BUCKET/PREFIX for the backups and their records")
	retentionFlags(cmd, &f.backup.Keep)
	cmd.Flags().StringArrayVar(&f.backup.EncryptTo, "encrypt-to", nil, "age or SSH public `key`, or a file of them; repeats")
	cmd.Flags().BoolVar(&f.backup.Plaintext, "plaintext", false, plan.FlagPlaintext.Usage)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show what would be deleted after a good backup, and contact no host")
	outputFlag(cmd, &f.format, report.BasicFormats)
	f.webhook.register(cmd)
	f.register(a, cmd)
	return cmd
}

func retentionFlags(cmd *cobra.Command, keep *agent.Retention) {
	parsedFlag(cmd, &keep.Last, "keep", "number", "keep that many of each cluster's newest backups", plan.NumberFrom(1))
	parsedFlag(cmd, &keep.Daily, "keep-daily", "number", "keep the newest backup of that many days, in UTC", plan.NumberFrom(1))
	parsedFlag(cmd, &keep.Weekly, "keep-weekly", "number", "keep the newest backup of that many weeks", plan.NumberFrom(1))
	parsedFlag(cmd, &keep.Monthly, "keep-monthly", "number", "keep the newest backup of that many months", plan.NumberFrom(1))
}

func (f *backupFlags) run(ctx context.Context, a *app) error {
	if err := f.webhook.openForRun(a, "muster backup", f.dryRun); err != nil {
		return err
	}
	if f.backup.To == "" {
		return errors.New("no folder or bucket given; name one with --to")
	}
	fleet, err := f.load(a)
	if err != nil {
		return err
	}
	reach, err := f.agent(a)
	if err != nil {
		return err
	}
	defer reach.Close()
	if f.dryRun {
		pruning, err := reach.ForeseeBackup(ctx, agent.NamesIn(fleet), f.backup)
		if err != nil {
			return err
		}
		a.tell("A real run first takes a new backup of each cluster, which this counts as the newest.")
		return report.Pruning(a.Out, pruning, f.format)
	}
	if f.backup.StateDir, err = stateFolder(f.stateDir); err != nil {
		a.warn("this backup will not be in the history: " + err.Error())
	}
	backups, err := reach.Backup(ctx, fleet, f.backup)
	if err != nil {
		return err
	}
	a.raise(!backups.Complete(), ExitIncomplete)
	// A full disk under the output must not silence the alarm.
	defer a.post(ctx, report.BackupNews(backups))
	return report.Backups(a.Out, backups, f.format)
}
