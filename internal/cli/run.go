package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
	"muster/inventory"
)

func (a *app) run() *cobra.Command {
	var flags applyFlags
	var request requestFlags
	cmd := &cobra.Command{
		Use:   "run [PLAY] -i FILE...",
		Short: "Plan a repair, show it, ask, and apply it",
		Long: "Plan a repair, show it, ask, and apply it. The plan is kept under --state-dir,\n" +
			"so that 'muster apply' can resume it.\n\n" + playsHelp,
		Example: `  muster run repair-cr -i fleet.yaml --dry-run
  muster run repair-cr -i fleet.yaml --select env=prod --yes
  muster run restart -i fleet.yaml --while-down ./patch.sh --canary 1
  muster run recover --allow-data-loss --cluster edge-berlin -i fleet.yaml
  muster run remove-member --member Node-1 --cluster edge-berlin -i fleet.yaml`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.openWebhook(a, strings.Join(append([]string{"muster run"}, args...), " ")); err != nil {
				return err
			}
			fleet, err := flags.load(a)
			if err != nil {
				return err
			}
			request.WhileDown = flags.rollout.WhileDown != ""
			requests, fleet, err := request.requests(args, fleet)
			if err != nil {
				return err
			}
			if !flags.dryRun {
				if flags.shown.Format == report.HTML {
					return errors.New("-o html is for plans; add --dry-run, or take the receipt with -o markdown")
				}
				if err := flags.prepare(a); err != nil {
					return err
				}
			}
			return flags.planAndApply(cmd.Context(), a, fleet, &request, requests)
		},
	}
	request.register(cmd)
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show the plan and change nothing")
	flags.register(a, cmd, report.PlanFormats)
	return cmd
}

func (f *applyFlags) planAndApply(
	ctx context.Context, a *app, fleet *inventory.Fleet, asked *requestFlags, requests []agent.Request,
) error {
	reach, err := f.agent(a)
	if err != nil {
		return err
	}
	defer reach.Close()
	if err := asked.readSnapshot(ctx, reach, fleet); err != nil {
		return err
	}
	settle := f.settleOr(agent.Settle(requests))
	options := agent.ObserveOptions{Settle: settle, Recovery: asked.Play.Rebuilds(), Snapshot: asked.Snapshot}
	observations, err := reach.Observe(ctx, fleet, options)
	if err != nil {
		return err
	}
	plan, err := newPlan(observations, requests, settle)
	if err != nil {
		return err
	}
	if f.dryRun || plan.Steps() == 0 && f.shown.Format == report.Table {
		a.judgePlan(plan)
		if err := report.Plan(a.Out, plan, f.shown); err != nil {
			return err
		}
		a.post(ctx, report.PlanNews(plan))
		return nil
	}
	if err := f.consent(ctx, a, plan, true); err != nil {
		return err
	}
	path := keptPlan(f.rollout.StateDir, plan.Digest)
	if plan.Steps() > 0 {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), savePlan(path, plan)); err != nil {
			return fmt.Errorf("%w; choose another --state-dir", err)
		}
		a.log.Info("plan saved; `muster apply` resumes it", "file", path)
		if plan.Plays[0].Rebuilds() && !f.logJSON {
			// After a kill there is no receipt to say this, and no other command finishes these two plays.
			f.suggestResume(a, "If this run is cut off, finish it with: ", plan, []string{path})
		}
	}
	return f.carryOut(ctx, a, reach, plan, fleet, []string{path})
}

// keptPlan is where `muster run` keeps a plan.
func keptPlan(stateDir string, digest agent.Digest) string {
	return filepath.Join(stateDir, "plans", fmt.Sprintf("%.12s.json", strings.TrimPrefix(string(digest), "sha256:")))
}
