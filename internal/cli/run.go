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
)

type runFlags struct {
	applyFlags
	planning planning
}

func (a *app) run() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [PLAY] -i FILE...",
		Short: "Plan a repair, show it, ask, and apply it",
		Long: "Plan a repair, show it, ask, and apply it. The plan is kept under --state-dir,\n" +
			"so that 'muster apply' can resume it.\n\n" + withoutPlay,
		Example: `  muster run repair-cr -i fleet.yaml --dry-run
  muster run repair-cr -i fleet.yaml --select env=prod --yes
  muster run restart -i fleet.yaml --canary 1 --serial 10 --reason CHG-42`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), a) },
	}
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the plan and change nothing")
	reasonFlag(cmd, &f.planning.options.Reason)
	f.register(a, cmd, report.PlanFormats)
	addPlays(cmd, &f.planning.request, "-i fleet.yaml")
	return cmd
}

func (f *runFlags) run(ctx context.Context, a *app) error {
	if err := f.check(a); err != nil {
		return err
	}
	reach, err := f.agent(a)
	if err != nil {
		return err
	}
	defer reach.Close()
	p, err := f.planning.makePlan(ctx, reach)
	if err != nil {
		return err
	}
	if f.dryRun || p.Steps() == 0 && f.shown.Format == report.Table {
		a.judgePlan(p)
		if err := report.Plan(a.Out, p, f.shown); err != nil {
			return err
		}
		a.post(ctx, report.PlanNews(p))
		return nil
	}
	if err := f.consent(ctx, a, p, true); err != nil {
		return err
	}
	path := keptPlan(f.rollout.StateDir, p.Digest)
	if p.Steps() > 0 {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), savePlan(path, p)); err != nil {
			return fmt.Errorf("%w; choose another --state-dir", err)
		}
		a.log.Info("plan saved; `muster apply` resumes it", "file", path)
		if spec := p.Plays[0].Spec(); (spec.Rebuilds || spec.ChangesVersion) && !f.logJSON {
			// After a kill there is no receipt to say this.
			f.suggestResume(a, "If this run is cut off, finish it with: ", p, []string{path})
		}
	}
	return f.carryOut(ctx, a, reach, p, f.planning.fleet, []string{path})
}

// check finds what would stop the run, before any host is contacted.
func (f *runFlags) check(a *app) error {
	request := f.planning.request
	if err := f.webhook.openForRun(a, strings.TrimSpace("muster run "+string(request.Play)), f.dryRun); err != nil {
		return err
	}
	fleet, err := f.load(a)
	if err != nil {
		return err
	}
	f.program = request.ProgramArg
	if err := f.planning.check(&f.connectFlags, fleet); err != nil {
		return err
	}
	switch err := f.findProgram(); {
	case err != nil || f.dryRun:
		return err
	case f.shown.Format == report.HTML:
		return errors.New("-o html is for plans; add --dry-run, or take the receipt with -o markdown")
	}
	return f.prepare(a)
}

// keptPlan is where `muster run` keeps a plan.
func keptPlan(stateDir string, digest agent.Digest) string {
	return filepath.Join(stateDir, "plans", fmt.Sprintf("%.12s.json", strings.TrimPrefix(string(digest), "sha256:")))
}
