package cli

import (
	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
)

func (a *app) show() *cobra.Command {
	var shown report.Options
	cmd := &cobra.Command{
		Use:   "show PLAN",
		Short: "Print a saved plan for review",
		Example: `  muster show plan.json
  muster show plan.json -o markdown > pull-request.md
  muster show plan.json -o html > plan.html`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			plan, err := readFile(a, args[0], agent.ReadPlan)
			if err != nil {
				return err
			}
			return report.Plan(a.Out, plan, shown)
		},
	}
	outputFlag(cmd, &shown.Format, report.PlanFormats)
	commandsFlag(cmd, &shown.Commands)
	return cmd
}
