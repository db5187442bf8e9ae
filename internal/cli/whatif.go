package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
)

func (a *app) whatIf() *cobra.Command {
	var read readFlags
	var format report.Format
	var down []string
	var batches bool
	cmd := &cobra.Command{
		Use:   "what-if --down HOST|SELECTOR -i FILE...",
		Short: "Say which clusters lose quorum if some hosts go down",
		Long: `Say which clusters lose quorum if the given hosts go down together. With
--batches, split those hosts, or all, into the fewest safe reboot batches.

Exits 3 if a cluster would lose quorum or a finding forbids a reboot, and
otherwise 4 if too little could be seen to say.`,
		Example: `  muster what-if --down 192.0.2.11 --down cp-7 -i fleet.yaml
  muster what-if --down rack=b -i fleet.yaml
  muster what-if --batches -i fleet.yaml -o json`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(down) == 0 && !batches {
				return errors.New("name hosts with --down, or ask for --batches")
			}
			fleet, err := read.fleet(a)
			if err != nil {
				return err
			}
			// Learners have no vote, so there is nothing to wait for.
			observations, err := read.observe(cmd.Context(), a, fleet, agent.ObserveOptions{Settle: read.settleOr(0)})
			if err != nil {
				return err
			}
			whatIf, err := agent.NewWhatIf(agent.NewAudit(observations, agent.AuditOptions{}), down, batches)
			if err != nil {
				return err
			}
			a.raise(whatIf.Count(agent.LosesQuorum) > 0, ExitFindings)
			a.raise(slices.ContainsFunc(whatIf.Unsafe, func(h agent.BatchHost) bool { return h.Finding != "" }), ExitFindings)
			a.raise(whatIf.Count(agent.FateUnknown) > 0, ExitIncomplete)
			return report.WhatIf(a.Out, whatIf, format)
		},
	}
	cmd.Flags().StringArrayVar(&down, "down", nil, "a `host` by address or hostname, or a label selector; repeats")
	cmd.Flags().BoolVar(&batches, "batches", false, "give the fewest safe reboot batches")
	outputFlag(cmd, &format, report.BasicFormats)
	read.register(a, cmd)
	return cmd
}
