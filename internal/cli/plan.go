package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"muster/internal/report"
)

type planFlags struct {
	readFlags
	planning planning
	shown    report.Options
	out      string
}

func (a *app) plan() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan [PLAY] -i FILE... --out PLAN",
		Short: "Work out a repair and save it for review; change nothing",
		Long:  "Work out the steps of a play, and what the guards refuse.\n\n" + withoutPlay,
		Example: `  muster plan repair-cr -i fleet.yaml --out plan.json
  muster plan rejoin --member Node-1 --reason CHG-42 -i sites/ --out plan.json
  muster plan repair --from ticket.json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), a) },
	}
	cmd.Flags().StringVar(&f.out, "out", "", "save the plan to this `file`")
	reasonFlag(cmd, &f.planning.options.Reason)
	outputFlag(cmd, &f.shown.Format, report.PlanFormats)
	commandsFlag(cmd, &f.shown.Commands)
	f.register(a, cmd)
	addPlays(cmd, &f.planning.request, "-i fleet.yaml --out plan.json")
	return cmd
}

func (f *planFlags) run(ctx context.Context, a *app) error {
	if err := checkOutput(f.out, append([]string{f.from, f.planning.request.ProgramArg}, f.paths...)); err != nil {
		return err
	}
	fleet, err := f.fleet(a)
	if err != nil {
		return err
	}
	if err := f.planning.check(&f.connectFlags, fleet); err != nil {
		return err
	}
	if f.planning.options.From, err = f.saved(a); err != nil {
		return err
	}
	reach, err := f.agent(a)
	if err != nil {
		return err
	}
	defer reach.Close()
	p, err := f.planning.makePlan(ctx, reach)
	if err == nil && f.out != "" {
		err = savePlan(f.out, p)
	}
	if err != nil {
		return err
	}
	a.judgePlan(p)
	err = report.Plan(a.Out, p, f.shown)
	if f.out != "" && p.Steps() > 0 && f.shown.Format == report.Table {
		program := givenFlag("--while-down", f.planning.request.ProgramArg)
		a.suggest("To carry it out: ", "apply", slices.Concat([]string{f.out, "--digest", string(p.Digest)}, program, f.repeatable()))
	}
	return err
}
