package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
	"muster/inventory"
	"muster/plays"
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
it finds its place by looking at the cluster.`,
		Example: `  muster apply plan.json -i fleet.yaml
  muster apply plan.json -i fleet.yaml --yes --digest "$APPROVED"
  muster apply plan.json -i fleet.yaml --yes --canary 2 --serial 10`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := readFile(a, args[0], agent.ReadPlan)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("digest") && digest != plan.Digest {
				return fmt.Errorf("%s has the digest %s, not %s; it is not the plan that was approved", args[0], plan.Digest, digest)
			}
			fleet, err := flags.load(a)
			if err == nil {
				err = errors.Join(narrow(plan, fleet, flags.selection), flags.prepare(a))
			}
			if err != nil {
				return err
			}
			reach, err := flags.agent(a)
			if err != nil {
				return err
			}
			defer reach.Close()
			if err := flags.consent(cmd.Context(), a, plan, false); err != nil {
				return err
			}
			return flags.carryOut(cmd.Context(), a, reach, plan, fleet, args[0])
		},
	}
	parsedFlag(cmd, &digest, "digest", "digest", "refuse unless the plan has this digest", func(text string) (agent.Digest, error) {
		hash := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(text), "sha256:"))
		if len(hash) != 64 {
			return "", errors.New("give all 64 digits, as `muster show` printed them for the review")
		}
		return agent.Digest("sha256:" + hash), nil
	})
	flags.register(a, cmd, report.BasicFormats)
	return cmd
}

// narrow keeps the part of a plan that is for the selected clusters.
func narrow(plan *agent.Plan, selected *inventory.Fleet, selection inventory.Selection) error {
	if len(selection.Clusters) == 0 && selection.Labels == "" {
		return nil
	}
	plan.Clusters = slices.DeleteFunc(plan.Clusters, func(planned plays.ClusterPlan) bool {
		return !slices.ContainsFunc(selected.Clusters, func(c inventory.Cluster) bool { return c.Name == string(planned.Name) })
	})
	if len(plan.Clusters) == 0 {
		return errors.New("the selection matches no cluster of the plan; `muster show` lists them")
	}
	return nil
}
