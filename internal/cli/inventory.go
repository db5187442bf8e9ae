package cli

import (
	"github.com/spf13/cobra"

	"muster/agent"
	"muster/hostops"
	"muster/internal/report"
)

func (a *app) inventory() *cobra.Command {
	var flags fleetFlags
	var format report.Format
	var connect hostops.Options
	cmd := &cobra.Command{
		Use:   "inventory -i FILE...",
		Short: "List what would be contacted; connect to nothing",
		Long: `List the clusters and controllers that the inventories describe, with the user,
port, key and bastions that would be used once ssh_config is applied.`,
		Example: `  muster inventory -i sites/
  muster inventory -i hosts.ini --group masters -o json`,
		Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			fleet, err := flags.load(a)
			if err != nil {
				return err
			}
			if err := checkSSHConfig(connect.SSHConfig); err != nil {
				return err
			}
			return report.Listing(a.Out, agent.NewListing(fleet, connect), format)
		},
	}
	flags.register(cmd)
	sshConfigFlag(cmd, &connect.SSHConfig)
	outputFlag(cmd, &format, report.BasicFormats)
	return cmd
}
