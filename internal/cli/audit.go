package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
)

func (a *app) audit() *cobra.Command {
	var look lookFlags
	var verdict verdictFlags
	var save string
	var shard agent.Shard
	cmd := &cobra.Command{
		Use:   "audit -i FILE...",
		Short: "Find what is wrong; change nothing",
		Long: `Read every controller and report what is wrong with hostnames and etcd
membership, worst first, with the next command to type.

Exits 3 on findings, and otherwise 4 if something could not be seen.`,
		Example: `  muster audit -i fleet.yaml
  muster audit -i sites/ --target-version v1.35.4 --fail-on critical
  muster audit -i fleet.yaml --cluster edge-berlin --save ticket.json`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if look.from != "" && shard.Count > 0 {
				return errors.New("--shard divides an inventory, and does not go with --from")
			}
			if err := checkOutput(save, append([]string{look.from}, look.paths...)); err != nil {
				return err
			}
			fleet, err := look.fleet(a)
			if err != nil {
				return err
			}
			observations, err := look.observe(cmd.Context(), a, fleet, look.settleOr(agent.DefaultSettle), shard)
			if err != nil {
				return err
			}
			audit := agent.NewAudit(observations, agent.AuditOptions{TargetVersion: verdict.target, Ignores: fleet.Ignores})
			verdict.Flags = look.repeatable()
			if err = report.Audit(a.Out, audit, verdict.Options); err == nil && save != "" {
				err = writeFile(save, observations.Save)
			}
			if err == nil {
				verdict.judge(a, audit)
			}
			return err
		},
	}
	verdict.register(cmd)
	cmd.Flags().StringVar(&save, "save", "", "also write what was seen to this `file`; it holds no secret")
	shardFlag(cmd, &shard)
	look.register(a, cmd)
	return cmd
}
