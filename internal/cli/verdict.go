package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/report"
)

// never is the value of --fail-on with which findings do not set the exit status.
const never plan.Severity = "never"

// verdictFlags say how an audit is judged and shown.
type verdictFlags struct {
	report.Options
	criteria agent.AuditOptions
}

func (v *verdictFlags) register(cmd *cobra.Command) {
	outputFlag(cmd, &v.Format, report.AuditFormats)
	cmd.Flags().BoolVar(&v.All, "all", false, "list healthy clusters in full too")
	choiceFlag(cmd, &v.View, "view", "", "what to list", report.ByFinding, report.ByController)
	targetFlag(cmd, &v.criteria.Targets)
	certWarningFlag(cmd, &v.criteria.CertWarning)
	choiceFlag(cmd, &v.FailOn, "fail-on", "", "lowest severity that gives exit 3", plan.Warning, plan.Info, plan.Critical, never)
}

func (v *verdictFlags) check() error {
	if v.View == report.ByController && !slices.Contains(report.ControllerFormats, v.Format) {
		return errors.New("--view controllers goes with -o table, markdown, csv or html; in JSON, read hosts[] and members[]")
	}
	return nil
}

func (v *verdictFlags) judge(a *app, audit *agent.Audit) {
	a.raise(audit.Fails(v.FailOn), ExitFindings)
	a.raise(!audit.Complete(), ExitIncomplete)
}
