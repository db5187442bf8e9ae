package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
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
	// program is --while-down, as it was typed.
	program string
}

func (f *applyFlags) register(a *app, cmd *cobra.Command, formats []report.Format) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	parsedFlag(cmd, &f.rollout.Canary, "canary", "number",
		"clusters that must succeed, one at a time, before the rest begin", plan.NumberFrom(0))
	parsedFlag(cmd, &f.rollout.Soak, "soak", "time",
		"time to wait after the canaries, which must then be well (default: none)", plan.DurationFrom(time.Second))
	parsedFlag(cmd, &f.rollout.Serial, "serial", "number", "clusters to change at once (default 1)", plan.NumberFrom(1))
	parsedFlag(cmd, &f.rollout.MaxFailures, "max-failures", "number",
		"clusters that may fail before no more are begun (default 0)", plan.NumberFrom(0))
	parsedFlag(cmd, &f.rollout.Wait, "wait", "time",
		"time limit for a machine's replacement, a reboot or --while-down (default 45m), or for k0s to start (default 3m)",
		plan.DurationFrom(time.Second))
	outputFlag(cmd, &f.shown.Format, formats)
	commandsFlag(cmd, &f.shown.Commands)
	f.webhook.register(cmd)
	f.connectFlags.register(a, cmd)
}

// findProgram fails for a program that could not be run, which would otherwise show only once a controller is stopped for it.
func (f *applyFlags) findProgram() (err error) {
	if f.program == "" {
		return nil
	}
	if err := checkProgram(f.program); err != nil {
		return fmt.Errorf("--while-down %s: %w", f.program, err)
	}
	f.rollout.WhileDown, err = agent.FindProgram(f.program)
	return err
}

// prepare finds what would stop an apply, before any host is contacted.
func (f *applyFlags) prepare(a *app) (err error) {
	if !f.yes && !a.interactive() {
		return errors.New("there is no terminal to ask on; pass --dry-run to see the steps, or --yes to change hosts without asking")
	}
	if f.rollout.Soak > 0 && f.rollout.Canary == 0 {
		return errors.New("--soak is the time after the canaries; add --canary 1")
	}
	f.rollout.Settle = f.settle
	f.rollout.ProgramOutput = a.Err
	f.rollout.StateDir, err = stateFolder(f.stateDir)
	return err
}

var errNotConfirmed = errors.New("not confirmed; nothing was changed")

// consent shows the plan and asks for confirmation, unless --yes was given or there are no steps.
// With showAnyway, the plan is shown even when nothing is asked.
// If the receipt is JSON or Markdown, stdout is kept for it: the plan goes to stderr, and only with a question.
func (f *applyFlags) consent(ctx context.Context, a *app, p *agent.Plan, showAnyway bool) error {
	ask, to := !f.yes && p.Steps() > 0, a.Out
	if f.shown.Format != report.Table {
		to, showAnyway = a.Err, false
	}
	if ask || showAnyway {
		if err := report.Plan(to, p, report.Options{Format: report.Table, Commands: f.shown.Commands}); err != nil {
			return err
		}
	}
	if ask && !a.confirm(ctx, report.Question(p)) {
		return errNotConfirmed
	}
	return nil
}

// carryOut applies the plan and writes the receipt.
// planArgs are the arguments that give `muster apply` the same plan again: its file, and the selection that narrowed it.
func (f *applyFlags) carryOut(
	ctx context.Context, a *app, reach *agent.Agent, p *agent.Plan, fleet *inventory.Fleet, planArgs []string,
) error {
	defer context.AfterFunc(ctx, func() {
		a.warn("interrupted: finishing and verifying the current step; interrupt again to quit at once")
	})()
	if file := absolute(planArgs[:1]); len(file) > 0 {
		f.rollout.PlanFile = file[0]
	}
	f.rollout.Inventories = absolute(f.paths)
	result, err := reach.Apply(ctx, p, fleet, f.rollout)
	if err != nil {
		return err
	}
	a.judgeResult(p, result)
	// The exit status describes the clusters, so a closed stdout must not change it.
	if err := report.Result(a.Out, result, f.shown.Format); err != nil {
		a.warn(fmt.Sprintf("the receipt could not be written (%v); it is in the journal, under %s", err, f.rollout.StateDir))
	}
	if a.exit == ExitStopped || canResume(p, result) {
		lead := "To resume: "
		for _, c := range result.Clusters {
			if c.Next != "" {
				a.suggestUndo(c.Name, c.Next, f.repeatable())
				lead = resumeAfterUndo
			}
		}
		f.suggestResume(a, lead, p, planArgs)
	}
	f.explainGaps(a, p, result)
	if result.Left > 0 && len(result.Clusters) > 1 && a.exit != ExitOK {
		// The hints have pushed the receipt's last line up.
		a.warn(report.Left(result))
	}
	a.post(ctx, report.ResultNews(p, result))
	return nil
}

// canResume reports whether the plan has work in a cluster that was not reached, or not begun.
func canResume(p *agent.Plan, result *agent.Result) bool {
	for i, c := range result.Clusters {
		if p.Clusters[i].HasWork() && (c.Outcome == plan.Unreachable || c.Outcome == plan.NotAttempted) {
			return true
		}
	}
	return false
}

const resumeAfterUndo = "A resume runs the same program on the hosts that are left. " +
	"If that program is sound, mend this controller and run: "

func (a *app) suggestUndo(name cluster.Name, command string, flags []string) {
	lead := fmt.Sprintf("A controller of %s does not start. Write a script undo.sh that mends it, and run that on this controller alone:",
		name)
	_ = report.Suggestion(a.Err, lead, command+" "+shellescape.QuoteCommand(flags))
}

func (f *applyFlags) suggestResume(a *app, lead string, p *agent.Plan, planArgs []string) {
	words := slices.Concat(planArgs, []string{"--digest", string(p.Digest)},
		givenFlag("--while-down", f.program), givenFlag("--snapshot", f.rollout.Snapshot), givenFlag("--backups", string(f.rollout.Backups)),
		repeatedFlag("--binary", f.rollout.Files))
	if f.rollout.Soak > 0 {
		// Without these, a resume would pass over a canary that has failed in its soak.
		words = append(words, "--canary", strconv.Itoa(f.rollout.Canary), "--soak", f.rollout.Soak.String())
	}
	a.suggest(lead, "apply", append(words, f.repeatable()...))
}

// givenFlag repeats a flag in a suggested command, if it has a value.
func givenFlag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}

// repeatedFlag gives a flag once for each of its values.
func repeatedFlag(name string, values []string) (words []string) {
	for _, value := range values {
		words = append(words, name, value)
	}
	return words
}

// explainGaps says why the exit status is 4. The receipt may not, since it leaves out the clusters that had no steps.
func (f *applyFlags) explainGaps(a *app, p *agent.Plan, result *agent.Result) {
	if a.exit != ExitIncomplete || result.Interrupted {
		return
	}
	for _, line := range report.Untreated(p) {
		a.warn(line)
	}
	a.suggest(fmt.Sprintf("Not fully seen, hence exit 4: %s. To see why: ", unseen(result)), "audit", f.repeatable())
}

func (a *app) judgeResult(p *agent.Plan, result *agent.Result) {
	a.raise(result.Count(plan.Stopped) > 0 || result.Interrupted && result.Count(plan.Applied) > 0, ExitStopped)
	a.raise(result.Count(plan.Refused) > 0 || p.Refused(), ExitRefused)
	a.raise(result.Interrupted || unseen(result) != "", ExitIncomplete)
}

// unseen names the clusters that were unreachable or not fully seen, or returns "".
func unseen(result *agent.Result) string {
	var names []string
	for _, c := range result.Clusters {
		if c.Incomplete() || c.Outcome == plan.Unreachable && len(c.Steps) > 0 {
			names = append(names, string(c.Name))
		}
	}
	return report.Some(names)
}
