package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/report"
)

func (a *app) backup() *cobra.Command {
	var connect connectFlags
	var options agent.BackupOptions
	var format report.Format
	cmd := &cobra.Command{
		Use:   "backup -i FILE... --to DIR",
		Short: "Write a verified backup of each cluster; change nothing",
		Long: `Stream a snapshot from a healthy member of each cluster, check every page and
key of it, and compare that member's data with its peers'. It goes into an
archive with the PKI, the configuration and the files that this names. On k0s,
both 'muster run restore' and 'k0s restore' read that.

A backup holds every secret of its cluster. Encrypt it with --encrypt-to.

Exits 4 unless every cluster has a proven backup.`,
		Example: `  muster backup -i fleet.yaml --to backups/
  muster backup -i sites/ --to backups/ --keep 14 --encrypt-to ops-keys.txt`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.To == "" {
				return errors.New("no folder given; name one with --to")
			}
			fleet, err := connect.load(a)
			if err != nil {
				return err
			}
			reach, err := connect.agent(a)
			if err != nil {
				return err
			}
			defer reach.Close()
			backups, err := reach.Backup(cmd.Context(), fleet, options)
			if err != nil {
				return err
			}
			a.raise(!backups.Complete(), ExitIncomplete)
			return report.Backups(a.Out, backups, format)
		},
	}
	folderFlag(cmd, &options.To, "to", "folder for the backups and their records")
	parsedFlag(cmd, &options.Keep, "keep", "number", "backups of each cluster to keep, after a good new one (default: all)",
		plan.NumberFrom(1))
	cmd.Flags().StringArrayVar(&options.EncryptTo, "encrypt-to", nil, "age or SSH public `key`, or a file of them; repeats")
	outputFlag(cmd, &format, report.BasicFormats)
	connect.register(a, cmd)
	return cmd
}
