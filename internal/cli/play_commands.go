package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"muster/internal/plan"
	"muster/plays"
)

// addPlays gives `plan` or `run` a command for each play, with that play's help and flags. All of them fill in request.
// It must come after the parent's own flags, which the plays inherit.
func addPlays(parent *cobra.Command, request *plan.Request, exampleFlags string) {
	parent.PersistentFlags().SortFlags = false
	parent.PersistentFlags().AddFlagSet(parent.Flags())
	// Every flag is accepted anywhere, so that it may stand before the play, and so that an error can say which plays take it.
	for _, flag := range plan.Flags() {
		addPlayFlag(parent.PersistentFlags(), flag, request).Hidden = true
	}
	run := parent.RunE
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			request.Play = plan.Play(args[0])
		}
		return run(cmd, nil)
	}
	for _, spec := range plan.Specs() {
		cmd := &cobra.Command{
			Use: usageOf(spec), Short: spec.Summary, Long: describePlay(spec), Example: examplesOf(parent.Name(), spec, exampleFlags),
			GroupID: distributionsOf(spec.Play) + ":", Args: arguments(0, 0), PreRunE: parent.PreRunE, DisableFlagsInUseLine: true,
			RunE: func(cmd *cobra.Command, _ []string) error {
				request.Play = spec.Play
				return run(cmd, nil)
			},
		}
		cmd.Flags().SortFlags = false
		for _, flag := range spec.Takes {
			addPlayFlag(cmd.Flags(), flag, request)
		}
		cmd.SetUsageTemplate(playUsage)
		if !parent.ContainsGroup(cmd.GroupID) {
			parent.AddGroup(&cobra.Group{ID: cmd.GroupID, Title: cmd.GroupID})
		}
		parent.AddCommand(cmd)
	}
}

// playUsage leaves out the thirty flags that all plays share, among which a play's own would be lost.
const playUsage = `Usage:
  {{.UseLine}}

Examples:
{{.Example}}

Flags:
{{.LocalFlags.FlagUsagesWrapped 80 | trimTrailingWhitespaces}}

'{{.Parent.CommandPath}} --help' has the flags that all plays share, such as --cluster,
--reason and {{if .Flag "dry-run"}}--dry-run{{else}}--out{{end}}.
`

func usageOf(spec plan.Spec) string {
	var needed []string
	for _, flag := range spec.NeedsOne {
		needed = append(needed, flag.String()+" "+strings.ToUpper(flag.Value))
	}
	return strings.Join(strings.Fields(fmt.Sprintf("%s %s -i FILE...", spec.Play, strings.Join(needed, "|"))), " ")
}

func describePlay(spec plan.Spec) string {
	return spec.Help + "\n\n" + distributionsOf(spec.Play) + "."
}

func distributionsOf(play plan.Play) string {
	names, all := plays.DistributionsWith(play)
	if all {
		return "For every distribution"
	}
	return "For " + plan.List(names, "and")
}

// examplesOf breaks a line that would be too long before the flags that all examples have.
func examplesOf(verb string, spec plan.Spec, commonFlags string) string {
	var lines []string
	for _, flags := range spec.Examples {
		line := fmt.Sprintf("  muster %s %s %s", verb, spec.Play, flags)
		if len(line)+len(commonFlags) >= 80 {
			line += " \\\n     "
		}
		lines = append(lines, line+" "+commonFlags)
	}
	return strings.Join(lines, "\n")
}

// A playFlag is a [plan.Flag] as pflag needs it.
type playFlag struct {
	flag    *plan.Flag
	request *plan.Request
}

func (f playFlag) Set(text string) error { return f.flag.Set(f.request, text) }
func (f playFlag) String() string        { return strings.Join(f.flag.Get(*f.request), ",") }
func (f playFlag) Type() string          { return cmp.Or(f.flag.Value, "bool") }

func addPlayFlag(set *pflag.FlagSet, flag *plan.Flag, request *plan.Request) *pflag.Flag {
	added := set.VarPF(playFlag{flag, request}, flag.Name, "", flag.Usage)
	if flag.Value == "" {
		added.NoOptDefVal = "true"
	}
	return added
}
