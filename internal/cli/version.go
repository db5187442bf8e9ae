package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// These are set by `make dist`. Without them, what Go recorded is shown.
var release, revision string

func buildVersion() string {
	version, commit := release, revision
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = cmp.Or(commit, setting.Value)
			}
		}
	}
	return fmt.Sprintf("%s (commit %.12s, %s)", cmp.Or(version, "(devel)"), cmp.Or(commit, "unknown"), runtime.Version())
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version and the commit", Example: "  muster version", Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.Out, "muster version", buildVersion())
			return err
		},
	}
}
