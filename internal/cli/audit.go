package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
	"muster/plays"
)

// never is the value of --fail-on with which findings do not set the exit status.
const never plays.Severity = "never"

// verdictFlags say how an audit is judged and shown.
type verdictFlags struct {
	report.Options
	target plays.Version
}

func (v *verdictFlags) register(cmd *cobra.Command) {
	outputFlag(cmd, &v.Format, report.AuditFormats)
	cmd.Flags().BoolVar(&v.All, "all", false, "list healthy clusters in full too")
	targetFlag(cmd, &v.target)
	choiceFlag(cmd, &v.FailOn, "fail-on", "", "least severity that gives exit 3", plays.Warning, plays.Info, plays.Critical, never)
}

func targetFlag(cmd *cobra.Command, target *plays.Version) {
	parsedFlag(cmd, target, "target-version", "version", "judge hostnames for this k0s version, such as v1.35.5", plays.ParseVersion)
}

func shardFlag(cmd *cobra.Command, shard *agent.Shard) {
	parsedFlag(cmd, shard, "shard", "I/N", "audit only part I of N of the clusters, counted from 0", agent.ParseShard)
}

func (v *verdictFlags) judge(a *app, audit *agent.Audit) {
	a.raise(audit.Fails(v.FailOn), ExitFindings)
	a.raise(!audit.Complete(), ExitIncomplete)
}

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
