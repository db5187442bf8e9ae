package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/report"
	"muster/inventory"
)

func (a *app) apply() *cobra.Command {
	var flags applyFlags
	var digest agent.Digest
	cmd := &cobra.Command{
		Use:   "apply PLAN -i FILE...",
		Short: "Carry out a saved plan and nothing else",
		Long: `Carry out a saved plan. Every guard runs again, on fresh facts, before each
step. A cluster that is no longer as planned is refused, and the rest go on.

If it is interrupted or killed, run the same command again, from any machine:
it reads the cluster, and continues with the first step that is not done.
Clusters that the journal shows as finished are not contacted again.`,
		Example: `  muster apply plan.json -i fleet.yaml
  muster apply plan.json -i fleet.yaml --dry-run
  muster apply plan.json -i fleet.yaml --yes --digest "$APPROVED" -o markdown
  muster apply plan.json -i fleet.yaml --yes --canary 2 --serial 10`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.webhook.openForRun(a, "muster apply", flags.dryRun); err != nil {
				return err
			}
			p, err := readFile(a, args[0], agent.ReadPlan)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("digest") && digest != p.Digest {
				return fmt.Errorf("%s has the digest %s, not %s; it is not the plan that was approved", args[0], p.Digest, digest)
			}
			return flags.applySaved(cmd.Context(), a, p, args[0])
		},
	}
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "say whether the plan would still pass, and change nothing")
	parsedFlag(cmd, &digest, "digest", "digest", "refuse unless the plan has this digest", func(text string) (agent.Digest, error) {
		hash := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(text), "sha256:"))
		if len(hash) != 64 {
			return "", errors.New("give all 64 digits, as `muster show` printed them for the review")
		}
		return agent.Digest("sha256:" + hash), nil
	})
	cmd.Flags().StringVar(&flags.rollout.Snapshot, "snapshot", "", "new path of the backup `file` to restore, if it has moved")
	cmd.Flags().StringArrayVar(&flags.options.Connect.BackupKeys, "decrypt-key", nil,
		"age identity or private SSH key `file` that opens the backup; repeats")
	addFile := func(path string) ([]string, error) { return append(flags.rollout.Files, path), nil }
	parsedFlag(cmd, &flags.rollout.Files, "binary", "file", "new path of a k0s that the plan sends, if it has moved; repeats", addFile)
	parsedFlag(cmd, &flags.rollout.Files, "image-bundle", "file", "the same for a bundle of images", addFile)
	cmd.Flags().StringVar(&flags.rollout.Mirror, "mirror", "", "`url` to download the plan's k0s from, in place of the plan's")
	placeFlag(cmd, &flags.rollout.Backups, "backups", "folder or bucket for the backup before an upgrade, in place of the plan's")
	cmd.Flags().StringVar(&flags.program, "while-down", "", "path of the `program` that the plan was made with")
	cmd.Flags().StringVar(&flags.rollout.Reason, "reason", "", "`text` for the receipt and the history, beside the plan's own")
	flags.register(a, cmd, report.ResultFormats)
	return cmd
}

func (f *applyFlags) applySaved(ctx context.Context, a *app, p *agent.Plan, path string) error {
	fleet, err := f.load(a)
	if err != nil {
		return err
	}
	err = narrow(p, fleet, f.selection)
	if !f.dryRun || f.program != "" {
		err = errors.Join(err, cmp.Or(f.findProgram(), p.CheckProgram(f.rollout.WhileDown)))
	}
	if !f.dryRun {
		err = errors.Join(err, f.prepare(a))
	}
	if err != nil {
		return err
	}
	reach, err := f.agent(a)
	if err != nil {
		return err
	}
	defer reach.Close()
	if f.dryRun {
		result, err := reach.DryRun(ctx, p, fleet)
		if err != nil {
			return err
		}
		a.judgeResult(p, result)
		err = report.Result(a.Out, result, f.shown.Format)
		f.explainGaps(a, p, result)
		return err
	}
	if err := f.consent(ctx, a, p, false); err != nil {
		return err
	}
	planArgs := slices.Concat([]string{path},
		repeatedFlag("--cluster", f.selection.Clusters), repeatedFlag("--exclude", f.selection.Excluded),
		givenFlag("--select", f.selection.Labels))
	return f.carryOut(ctx, a, reach, p, fleet, planArgs)
}

// narrow keeps the part of a plan that is for the selected clusters.
func narrow(p *agent.Plan, selected *inventory.Fleet, selection inventory.Selection) error {
	if len(selection.Clusters)+len(selection.Excluded) == 0 && selection.Labels == "" {
		return nil
	}
	p.Clusters = slices.DeleteFunc(p.Clusters, func(planned plan.ClusterPlan) bool {
		return !slices.ContainsFunc(selected.Clusters, func(c inventory.Cluster) bool { return c.Name == string(planned.Name) })
	})
	if len(p.Clusters) == 0 {
		return errors.New("the selection matches no cluster of the plan; `muster show` lists them")
	}
	return nil
}
