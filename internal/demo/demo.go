// Package demo is the command line of muster-lab: it joins the practice fleet
// to muster's own commands.
package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
		Use: "demo", Short: "Start a few faulty clusters; audit, repair, back up, recover and upgrade them",
		Example: "  muster-lab demo", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return withFleet(cmd, "", tour) },
	})
	return root
}

// withFleet runs use on a practice fleet in dir, and then deletes dir. So it refuses a folder that exists already.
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
	// This learner never starts, as after a join that failed.
	if _, err := fleet.Cluster("edge-berlin").AddMember("ber-4", true); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, nextK0s), []byte(lab.Binary("v1.36.3+k0s.0")), 0o600); err != nil {
		return err
	}
	return use(cmd, fleet)
}

// nextK0s is the file that edge-athens can be upgraded with.
const nextK0s = "k0s-v1.36.3"

func fleetFlags(fleet *lab.Fleet) []string {
	return []string{"-i", fleet.Inventory(), "--ssh-config", fleet.SSHConfig()}
}

// tour runs the demo's commands, and fails if one has an unexpected exit status.
func tour(cmd *cobra.Command, fleet *lab.Fleet) error {
	dir := filepath.Dir(fleet.Inventory())
	plan := filepath.Join(dir, "plan.json")
	if err := fleet.Cluster("edge-athens").Hosts[1].IssueLeaves(time.Now().AddDate(0, 0, -1)); err != nil {
		return err
	}
	err := visit(cmd, fleet, []stop{
		{"First the roll call. It changes nothing.", []string{"audit"}, cli.ExitFindings},
		{
			"One controller could not be asked, and the cause is its certificates. Cure that.",
			[]string{"run", "renew-certs", "--cluster", "edge-athens", "--yes", "--state-dir", dir}, cli.ExitOK,
		},
		// The plan is incomplete because one cluster has no quorum to list its objects.
		{
			"Then a plan, for review, that takes the broken members out. It changes nothing either.",
			[]string{"plan", "repair", "--allow-removal", "--settle", "1s", "--out", plan}, cli.ExitIncomplete,
		},
		{"Apply that plan and nothing else.", []string{"apply", plan, "--yes", "--serial", "4", "--state-dir", dir}, cli.ExitOK},
		{
			"Bring the removed controller back, under a lower-case name.",
			[]string{"run", "rejoin", "--member", "Cork-1", "--yes", "--state-dir", dir}, cli.ExitOK,
		},
		{"All is well. Back every cluster up.", []string{"backup", "--to", filepath.Join(dir, "backups"), "--state-dir", dir}, cli.ExitOK},
		{
			"Rehearse the restore of one of them. That needs no host.",
			[]string{"backups", "verify", filepath.Join(dir, "backups"), "--cluster", "edge-athens"}, cli.ExitOK,
		},
	})
	if err != nil {
		return err
	}
	for _, h := range fleet.Cluster("edge-delft").Hosts[:2] {
		h.Reset()
	}
	binary := filepath.Join(dir, nextK0s)
	return visit(cmd, fleet, []stop{
		{"The worst night: two of three controllers have lost their data.", []string{"audit", "--cluster", "edge-delft"}, cli.ExitFindings},
		{
			"The survivor is newer than any backup. Found a new cluster on a copy of its data.",
			[]string{"run", "recover", "--cluster", "edge-delft", "--allow-data-loss", "--yes", "--state-dir", dir}, cli.ExitOK,
		},
		{
			"Upgrade a cluster: a backup, the checks, and then one controller at a time.",
			[]string{"run", "upgrade", "--cluster", "edge-athens", "--target-version", "v1.36.3", "--binary", binary, "--yes", "--state-dir", dir},
			cli.ExitOK,
		},
		{
			"The old data and the old binaries were set aside, and the data holds every Secret. All is well, so delete them.",
			[]string{"run", "cleanup", "--older-than", "0", "--yes", "--serial", "4", "--state-dir", dir}, cli.ExitOK,
		},
		{"The roll call again.", []string{"audit"}, cli.ExitOK},
	})
}

// A stop is one command of the tour.
type stop struct {
	story string
	args  []string
	want  cli.Exit
}

func visit(cmd *cobra.Command, fleet *lab.Fleet, stops []stop) error {
	streams := cli.Streams{In: strings.NewReader(""), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()}
	for _, s := range stops {
		shown := strings.ReplaceAll(strings.Join(s.args, " "), filepath.Dir(fleet.Inventory())+string(filepath.Separator), "")
		args := s.args
		if args[0] != "backups" {
			shown += " -i fleet.yaml"
			args = slices.Concat(args, fleetFlags(fleet), []string{"--log-level", "warn", "--settle", "1s"})
		}
		if _, err := fmt.Fprintf(streams.Out, "\n# %s\n$ muster %s\n\n", s.story, shown); err != nil {
			return err
		}
		if exit := cli.Run(cmd.Context(), args, streams); exit != s.want {
			return fmt.Errorf("`muster %s` exited %d, not %d", args[0], exit, s.want)
		}
	}
	return nil
}
