package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"muster/internal/plan"
	"muster/internal/report"
	"muster/plays"
)

func (a *app) explain() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:   "explain [CODE|PLAY]",
		Short: "Say what a finding or a refusal means, or what a play does",
		Example: `  muster explain
  muster explain corrupted-removal
  muster explain "CR status stale"
  muster explain next-start-unsafe
  muster explain rejoin`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && plan.Play(strings.ToLower(args[0])).Exists() {
				return explainPlay(cmd, plan.Play(strings.ToLower(args[0])), format)
			}
			findings, refusals := plays.Explanations(), slices.Clone(plan.RefusalExplanations)
			if len(args) == 1 {
				// MKE's verdicts are the codes with spaces.
				code := strings.ReplaceAll(strings.ToLower(args[0]), " ", "-")
				findings = slices.DeleteFunc(findings, func(e plan.Explanation) bool { return string(e.Code) != code })
				refusals = slices.DeleteFunc(refusals, func(e plan.RefusalExplanation) bool { return string(e.Code) != code })
				if len(findings)+len(refusals) == 0 {
					return fmt.Errorf("there is no finding, refusal or play %q; `muster explain` lists them", args[0])
				}
			}
			return report.Explanations(a.Out, findings, refusals, format)
		},
	}
	for _, e := range plays.Explanations() {
		cmd.ValidArgs = append(cmd.ValidArgs, string(e.Code))
	}
	for _, e := range plan.RefusalExplanations {
		cmd.ValidArgs = append(cmd.ValidArgs, string(e.Code))
	}
	for _, play := range plan.Plays() {
		cmd.ValidArgs = append(cmd.ValidArgs, string(play))
	}
	cmd.ValidArgs = slices.Compact(slices.Sorted(slices.Values(cmd.ValidArgs)))
	outputFlag(cmd, &format, report.BasicFormats)
	return cmd
}

func explainPlay(cmd *cobra.Command, play plan.Play, format report.Format) error {
	if format == report.JSON {
		return report.PlayExplanation(cmd.OutOrStdout(), play)
	}
	own, _, err := cmd.Root().Find([]string{"run", string(play)})
	if err != nil {
		return err
	}
	own.InitDefaultHelpFlag()
	return own.Help()
}
