package cli

import (
	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
)

func (a *app) inventory() *cobra.Command {
	var flags fleetFlags
	var format report.Format
	cmd := &cobra.Command{
		Use:   "inventory -i FILE...",
		Short: "List what would be contacted; connect to nothing",
		Long: `List the clusters and controllers that the inventories describe. Where a file
gives no user or port, root and 22 are shown, and ssh_config may say otherwise.`,
		Example: `  muster inventory -i sites/
  muster inventory -i hosts.ini --group masters -o json`,
		Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			fleet, err := flags.load(a)
			if err != nil {
				return err
			}
			return report.Listing(a.Out, agent.NewListing(fleet), format)
		},
	}
	flags.register(cmd)
	outputFlag(cmd, &format, report.BasicFormats)
	return cmd
}
