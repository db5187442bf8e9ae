package cli

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
	"muster/plays"
)

func (a *app) report() *cobra.Command {
	var verdict verdictFlags
	var since []string
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Merge saved audits and render them; contact nothing",
		Long: `Merge files from 'audit -o json' or 'audit --save', and render them as audit
does, with the same exit status. A missing shard makes the result incomplete.

With --since, show only what changed; then only new findings give exit 3.
--target-version and --cert-warning apply to files from --save only.`,
		Example: `  muster report shard-*.json -o html > fleet.html
  muster report today.json --since yesterday.json`,
		Args: arguments(1, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(since) > 0 && !slices.Contains(report.ChangesFormats, verdict.Format) {
				return errors.New("--since goes with -o table, json or markdown")
			}
			if len(since) > 0 && verdict.View == report.ByController {
				return errors.New("--since lists changes, and does not go with --view controllers")
			}
			if err := verdict.check(); err != nil {
				return err
			}
			audit, err := a.merge(args, verdict)
			if err != nil {
				return err
			}
			if len(since) == 0 {
				verdict.Flags = []string{"-i", "INVENTORY"}
				verdict.judge(a, audit)
				return report.Audit(a.Out, audit, verdict.Options)
			}
			earlier, err := a.merge(since, verdict)
			if err != nil {
				return err
			}
			changes := agent.NewChanges(earlier, audit)
			a.raise(changes.Fails(verdict.FailOn), ExitFindings)
			a.raise(!audit.Complete(), ExitIncomplete)
			return report.Changes(a.Out, changes, verdict.Format)
		},
	}
	verdict.register(cmd)
	cmd.Flags().StringArrayVar(&since, "since", nil, "show only what changed since the audit in this `file`; repeats")
	return cmd
}

func (a *app) merge(paths []string, verdict verdictFlags) (*agent.Audit, error) {
	wanted := plays.UpgradePath(verdict.criteria.Targets)
	audits := make([]*agent.Audit, len(paths))
	for i, path := range paths {
		var err error
		if audits[i], err = readFile(a, path, func(from io.Reader) (*agent.Audit, error) {
			return agent.ReadAudit(from, verdict.criteria)
		}); err != nil {
			return nil, err
		}
		if c := audits[i].Clusters; len(wanted) > 0 && len(c) > 0 && !slices.Equal(c[0].Targets, wanted) {
			a.warn(path + " is a finished audit, which --target-version cannot judge anew; give a file from `audit --save`")
		}
	}
	return agent.MergeAudits(audits...)
}
