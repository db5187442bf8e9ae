package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
	"muster/inventory"
)

// applyFlags are those of the commands that change hosts.
type applyFlags struct {
	connectFlags
	rollout     agent.ApplyOptions
	shown       report.Options
	webhook     webhookFlags
	yes, dryRun bool
}

func (f *applyFlags) register(a *app, cmd *cobra.Command, formats []report.Format) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	parsedFlag(cmd, &f.rollout.Canary, "canary", "number", "clusters to change with success, one by one, before the rest", numberFrom(0))
	parsedFlag(cmd, &f.rollout.Serial, "serial", "number", "clusters to change at once (default 1)", numberFrom(1))
	parsedFlag(cmd, &f.rollout.MaxFailures, "max-failures", "number",
		"clusters that may fail before no more are begun (default 0)", numberFrom(0))
	parsedFlag(cmd, &f.rollout.Wait, "wait", "time",
		"limit for a machine to be replaced or to reboot (default 45m), or for k0s to start (default 3m)", durationFrom(time.Second))
	outputFlag(cmd, &f.shown.Format, formats)
	commandsFlag(cmd, &f.shown.Commands)
	f.webhook.register(cmd)
	f.connectFlags.register(a, cmd)
}

// openWebhook checks the webhook of a dry run too, so that the real run does not fail on it. It posts nothing there.
func (f *applyFlags) openWebhook(a *app, title string) error {
	err := f.webhook.open(a, title)
	if f.dryRun {
		a.webhook = nil
	}
	return err
}

// prepare finds what would stop an apply, before any host is contacted.
func (f *applyFlags) prepare(a *app) (err error) {
	if !f.yes && !a.interactive() {
		return errors.New("there is no terminal to ask on; pass --yes to change hosts without asking")
	}
	f.rollout.Settle = f.settle
	f.rollout.StateDir, err = stateFolder(f.stateDir)
	return err
}

var errNotConfirmed = errors.New("not confirmed; nothing was changed")

// consent shows the plan, but keeps it out of a receipt that is meant for a file.
func (f *applyFlags) consent(ctx context.Context, a *app, plan *agent.Plan, showAnyway bool) error {
	ask, to := !f.yes && plan.Steps() > 0, a.Out
	if f.shown.Format != report.Table {
		to, showAnyway = a.Err, false
	}
	if ask || showAnyway {
		if err := report.Plan(to, plan, report.Options{Format: report.Table, Commands: f.shown.Commands}); err != nil {
			return err
		}
	}
	if ask && !a.confirm(ctx, fmt.Sprintf("Apply %s?", report.Count(plan.Steps(), "step"))) {
		return errNotConfirmed
	}
	return nil
}

func (f *applyFlags) carryOut(ctx context.Context, a *app, reach *agent.Agent,
	plan *agent.Plan, fleet *inventory.Fleet, path string) error {
	defer context.AfterFunc(ctx, func() {
		a.warn("interrupted: finishing and verifying the step in hand; interrupt again to quit at once")
	})()
	result, err := reach.Apply(ctx, plan, fleet, f.rollout)
	if err != nil {
		return err
	}
	a.judgeResult(plan, result)
	// The exit status is about the clusters. A reader that has gone away changes nothing there.
	if err := report.Result(a.Out, result, f.shown.Format); err != nil {
		a.warn(fmt.Sprintf("the receipt could not be written (%v); it is in the journal, under %s", err, f.rollout.StateDir))
	}
	if a.exit == ExitStopped || result.Count(agent.Unreachable)+result.Count(agent.NotAttempted) > 0 {
		a.suggest("To resume: ", "apply", slices.Concat([]string{path, "--digest", string(plan.Digest)}, f.repeatable()))
	}
	f.explainGaps(a, plan, result)
	a.post(ctx, report.ResultNews(plan, result))
	return nil
}

// explainGaps keeps exit 4 from being a riddle, since a receipt leaves out the clusters that had no steps.
func (f *applyFlags) explainGaps(a *app, plan *agent.Plan, result *agent.Result) {
	if a.exit != ExitIncomplete || result.Interrupted {
		return
	}
	for _, line := range report.Untreated(plan) {
		a.warn(line)
	}
	a.suggest(fmt.Sprintf("Not fully seen, hence exit 4: %s. To see why: ", unseen(result)), "audit", f.repeatable())
}

func (a *app) judgeResult(plan *agent.Plan, result *agent.Result) {
	a.raise(result.Count(agent.Stopped) > 0 || result.Interrupted && result.Count(agent.Applied) > 0, ExitStopped)
	a.raise(result.Count(agent.Refused) > 0 || plan.Refused(), ExitRefused)
	a.raise(result.Interrupted || unseen(result) != "", ExitIncomplete)
}

func unseen(result *agent.Result) string {
	var names []string
	for _, c := range result.Clusters {
		if len(c.Gaps) > 0 || c.Outcome == agent.Unreachable {
			names = append(names, string(c.Name))
		}
	}
	return report.Some(names)
}
