package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
	"muster/inventory"
	"muster/plays"
)

// applyFlags are those of the commands that change hosts.
type applyFlags struct {
	connectFlags
	rollout agent.ApplyOptions
	format  report.Format
	yes     bool
}

func (f *applyFlags) register(a *app, cmd *cobra.Command, formats []report.Format) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	parsedFlag(cmd, &f.rollout.Canary, "canary", "number", "clusters to change with success, one by one, before the rest", numberFrom(0))
	parsedFlag(cmd, &f.rollout.Serial, "serial", "number", "clusters to change at once (default 1)", numberFrom(1))
	parsedFlag(cmd, &f.rollout.MaxFailures, "max-failures", "number", "clusters that may fail before no more are begun (default 0)", numberFrom(0))
	parsedFlag(cmd, &f.rollout.Wait, "wait", "time", "limit for a machine to be replaced or to reboot (default 45m), or for a join (default 3m)", durationFrom(time.Second))
	outputFlag(cmd, &f.format, formats)
	f.connectFlags.register(a, cmd)
}

// prepare finds what would stop an apply, before any host is contacted.
func (f *applyFlags) prepare(a *app) (err error) {
	if !f.yes && !a.interactive() {
		return errors.New("there is no terminal to ask on; pass --yes to change hosts without asking")
	}
	f.rollout.Settle = f.settle
	f.rollout.StateDir, err = f.stateFolder()
	return err
}

// consent shows the plan, unless that would spoil JSON that nobody is asked about.
func (f *applyFlags) consent(ctx context.Context, a *app, plan *agent.Plan, showAnyway bool) error {
	ask, to := !f.yes && plan.Steps() > 0, a.Out
	if f.format == report.JSON {
		to, showAnyway = a.Err, false
	}
	if ask || showAnyway {
		if err := report.Plan(to, plan, report.Table); err != nil {
			return err
		}
	}
	if ask && !a.confirm(ctx, fmt.Sprintf("Apply %s?", report.Count(plan.Steps(), "step"))) {
		return errors.New("not confirmed; nothing was changed")
	}
	return nil
}

func (f *applyFlags) carryOut(ctx context.Context, a *app, reach *agent.Agent, plan *agent.Plan, fleet *inventory.Fleet, path string) error {
	defer context.AfterFunc(ctx, func() {
		a.warn("interrupted: finishing and verifying the step in hand; interrupt again to quit at once")
	})()
	result, err := reach.Apply(ctx, plan, fleet, f.rollout)
	if err != nil {
		return err
	}
	stopped := result.Count(agent.Stopped) > 0 || result.Interrupted && result.Count(agent.Applied) > 0
	a.raise(stopped, ExitStopped)
	a.raise(result.Count(agent.Refused) > 0, ExitRefused)
	a.raise(result.Interrupted || result.Count(agent.Unreachable) > 0, ExitIncomplete)
	a.judgePlan(plan)
	err = report.Result(a.Out, result, f.format)
	if stopped || result.Count(agent.Unreachable)+result.Count(agent.NotAttempted) > 0 {
		a.suggest("To resume: ", "apply", slices.Concat([]string{path, "--digest", string(plan.Digest)}, f.repeatable()))
	}
	if a.exit == ExitIncomplete && !result.Interrupted {
		a.suggest("Part of the fleet was not seen, hence exit 4. To see why: ", "audit", f.repeatable())
	}
	return err
}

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
