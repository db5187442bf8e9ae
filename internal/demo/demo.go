// Package demo is the command line of muster-lab: it joins the practice fleet
// to muster's own commands.
package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"muster/internal/cli"
	"muster/internal/lab"
)

// Command returns the muster-lab command.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "muster-lab",
		Short: "A practice fleet for muster, on this machine's loopback",
		Long: "Real SSH servers and real etcd, with a stand-in for k0s. It needs no root, and\n" +
			"touches none of this machine's own services.",
		Example:       "  muster-lab demo",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	var dir string
	up := &cobra.Command{
		Use: "up", Short: "Run a few faulty clusters to practise on, until interrupted",
		Example: "  muster-lab up --dir practice", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return withFleet(cmd, dir, leaveRunning) },
	}
	up.Flags().StringVar(&dir, "dir", "", "new `folder` for the fleet's files, deleted at the end (default: a temporary one)")
	root.AddCommand(up, &cobra.Command{
		Use: "demo", Short: "Start a few faulty clusters; audit, plan, apply and audit again",
		Example: "  muster-lab demo", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return withFleet(cmd, "", tour) },
	})
	return root
}

// withFleet deletes only a folder that it has made itself.
func withFleet(cmd *cobra.Command, dir string, use func(*cobra.Command, *lab.Fleet) error) (err error) {
	if dir == "" {
		dir, err = os.MkdirTemp("", "muster-lab-")
	} else if dir, err = filepath.Abs(dir); err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return fmt.Errorf("%w; name a folder that does not exist yet, in one that does", err)
	}
	defer os.RemoveAll(dir)
	cmd.PrintErrln("Starting the practice fleet...")
	fleet, err := lab.Practice(dir)
	if err != nil {
		return err
	}
	defer fleet.Close()
	// A join that got no further than adding its learner.
	if _, err := fleet.Cluster("edge-berlin").AddMember("ber-4", true); err != nil {
		return err
	}
	return use(cmd, fleet)
}

func fleetFlags(fleet *lab.Fleet) []string {
	return []string{"-i", fleet.Inventory(), "--ssh-config", fleet.SSHConfig()}
}

func leaveRunning(cmd *cobra.Command, fleet *lab.Fleet) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), `The fleet is up. In another terminal, try:

  muster audit %s
  ssh -F %s ssh://%s sudo k0s etcd member-list

Press Ctrl-C to stop it and delete its files.
`, shellescape.QuoteCommand(fleetFlags(fleet)), shellescape.Quote(fleet.SSHConfig()), fleet.Cluster("edge-cork").Hosts[0].ID())
	<-cmd.Context().Done()
	return err
}

// tour fails if any command ends otherwise than the story says.
func tour(cmd *cobra.Command, fleet *lab.Fleet) error {
	dir := filepath.Dir(fleet.Inventory())
	plan := filepath.Join(dir, "plan.json")
	if err := fleet.Cluster("edge-athens").Hosts[1].IssueLeaves(time.Now().AddDate(0, 0, -1)); err != nil {
		return err
	}
	for _, stop := range []struct {
		story string
		args  []string
		want  cli.Exit
	}{
		{"First the roll call. It changes nothing.", []string{"audit"}, cli.ExitFindings},
		{
			"One controller could not be asked, and the cause is its certificates. Cure that.",
			[]string{"run", "renew-certs", "--cluster", "edge-athens", "--yes", "--state-dir", dir}, cli.ExitOK,
		},
		// The plan is incomplete because one cluster has no quorum to list its objects.
		{
			"Then a plan, for review. It changes nothing either.",
			[]string{"plan", "repair", "--allow-removal", "--out", plan}, cli.ExitIncomplete,
		},
		{"Apply that plan and nothing else.", []string{"apply", plan, "--yes", "--serial", "4", "--state-dir", dir}, cli.ExitOK},
		{
			"Bring the removed controller back, under a lower-case name.",
			[]string{"run", "rejoin", "--member", "Cork-1", "--yes", "--state-dir", dir}, cli.ExitOK,
		},
		{"The roll call again.", []string{"audit"}, cli.ExitOK},
	} {
		if err := visit(cmd.Context(), cmd, fleet, stop.story, stop.args, stop.want); err != nil {
			return err
		}
	}
	return nil
}

func visit(ctx context.Context, cmd *cobra.Command, fleet *lab.Fleet, story string, args []string, want cli.Exit) error {
	shown := strings.ReplaceAll(strings.Join(args, " "), filepath.Dir(fleet.Inventory())+string(filepath.Separator), "")
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "\n# %s\n$ muster %s -i fleet.yaml\n\n", story, shown); err != nil {
		return err
	}
	args = append(append(args, fleetFlags(fleet)...), "--log-level", "warn", "--settle", "1s")
	if exit := cli.Run(ctx, args, cli.Streams{In: strings.NewReader(""), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()}); exit != want {
		return fmt.Errorf("`muster %s` exited %d, not %d", args[0], exit, want)
	}
	return nil
}
