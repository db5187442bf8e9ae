package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/report"
	"muster/inventory"
)

const withoutPlay = `Each play has its own --help, with its flags and an example. Without a play,
those under "plays:" in the inventory are used; --allow-outage, --allow-reboot
and --cert-warning may be added to them.`

// A planning is what `plan` and `run` have in common.
type planning struct {
	request plan.Request
	options agent.PlanOptions
	// fleet is the part of the inventory that requests are about.
	fleet    *inventory.Fleet
	requests []plan.Request
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "`text` such as a ticket, for the plan, the receipt and the history")
}

// check finds the mistakes in the request, and contacts no host.
func (p *planning) check(connect *connectFlags, fleet *inventory.Fleet) (err error) {
	connect.options.Connect.BackupKeys = p.request.DecryptKeys
	if connect.flags.Changed("settle") {
		p.options.Settle = &connect.settle
	}
	p.options.MusterVersion = buildVersion()
	if p.request.Play.Spec().ChangesVersion {
		if p.options.StateDir, err = stateFolder(connect.stateDir); err != nil {
			return err
		}
	}
	p.requests, p.fleet, err = agent.RequestsFor(p.request, fleet)
	return err
}

func (p *planning) makePlan(ctx context.Context, reach *agent.Agent) (*agent.Plan, error) {
	saveMemoryFor(p.fleet)
	return reach.Plan(ctx, p.fleet, p.requests, p.options)
}

func (a *app) judgePlan(p *agent.Plan) {
	a.raise(p.Refused(), ExitRefused)
	a.raise(!p.Complete(), ExitIncomplete)
}

func savePlan(path string, p *agent.Plan) error {
	return writeFile(path, func(w io.Writer) error { return report.Plan(w, p, report.Options{Format: report.JSON}) })
}
