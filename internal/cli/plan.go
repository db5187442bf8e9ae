package cli

import (
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
)

func (a *app) judgePlan(plan *agent.Plan) {
	a.raise(plan.Refused(), ExitRefused)
	a.raise(!plan.Complete(), ExitIncomplete)
}

func savePlan(path string, plan *agent.Plan) error {
	return writeFile(path, func(w io.Writer) error { return report.Plan(w, plan, report.Options{Format: report.JSON}) })
}

func newPlan(observations *agent.Observations, requests []agent.Request, settle time.Duration) (*agent.Plan, error) {
	plan, err := agent.NewPlan(observations, requests, settle)
	if err == nil {
		plan.MusterVersion = buildVersion()
	}
	return plan, err
}

func (a *app) plan() *cobra.Command {
	var read readFlags
	var request requestFlags
	var shown report.Options
	var out, program string
	cmd := &cobra.Command{
		Use:   "plan [PLAY] -i FILE... --out PLAN",
		Short: "Work out a repair and save it for review; change nothing",
		Long:  "Work out the steps of a repair, and what the guards refuse.\n\n" + playsHelp,
		Example: `  muster plan repair-cr -i fleet.yaml --out plan.json
  muster plan remove-member --member Node-1 -i fleet.yaml --out plan.json
  muster plan rejoin --finding hostname-mixed-case -i sites/ --out plan.json
  muster plan repair --from ticket.json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkOutput(out, append([]string{read.from}, read.paths...)); err != nil {
				return err
			}
			fleet, err := read.fleet(a)
			if err != nil {
				return err
			}
			request.WhileDown = program != ""
			requests, fleet, err := request.requests(args, fleet)
			if err != nil {
				return err
			}
			settle := read.settleOr(agent.Settle(requests))
			read.beforeObserving = func(reach *agent.Agent) error { return request.readSnapshot(cmd.Context(), reach, fleet) }
			observing := agent.ObserveOptions{Settle: settle, Recovery: request.Play.Rebuilds(), Snapshot: request.Snapshot}
			observations, err := read.observe(cmd.Context(), a, fleet, observing)
			if err != nil {
				return err
			}
			plan, err := newPlan(observations, requests, settle)
			if err == nil && out != "" {
				err = savePlan(out, plan)
			}
			if err != nil {
				return err
			}
			a.judgePlan(plan)
			err = report.Plan(a.Out, plan, shown)
			if out != "" && plan.Steps() > 0 && shown.Format == report.Table {
				a.suggest("To carry it out: ", "apply",
					slices.Concat([]string{out, "--digest", string(plan.Digest)}, givenFlag("--while-down", program), read.repeatable()))
			}
			return err
		},
	}
	request.register(cmd)
	whileDownFlag(cmd, &program, false,
		"in restart or reboot, plan to run this program while each controller is stopped; apply needs it too")
	cmd.Flags().StringVar(&out, "out", "", "save the plan to this `file`")
	decryptKeyFlag(cmd, &read.options.Connect.BackupKey)
	outputFlag(cmd, &shown.Format, report.PlanFormats)
	commandsFlag(cmd, &shown.Commands)
	read.register(a, cmd)
	return cmd
}
