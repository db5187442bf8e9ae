package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"muster/internal/report"
	"muster/plays"
)

func (a *app) explain() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:   "explain [CODE]",
		Short: "Say what a finding means and how it is cured",
		Example: `  muster explain
  muster explain corrupted-removal
  muster explain "CR status stale"`,
		Args: arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			list := plays.Explanations()
			if len(args) == 1 {
				// MKE's verdicts are the codes with spaces.
				code := plays.Code(strings.ReplaceAll(strings.ToLower(args[0]), " ", "-"))
				if list = slices.DeleteFunc(list, func(e plays.Explanation) bool { return e.Code != code }); len(list) == 0 {
					return fmt.Errorf("there is no finding %q; `muster explain` lists them. A refusal ends in its own way out", args[0])
				}
			}
			return report.Explanations(a.Out, list, format)
		},
	}
	for _, e := range plays.Explanations() {
		cmd.ValidArgs = append(cmd.ValidArgs, string(e.Code))
	}
	outputFlag(cmd, &format, report.BasicFormats)
	return cmd
}
