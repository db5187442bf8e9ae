package demo

import (
	"path/filepath"
	"text/template"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"muster/internal/lab"
)

// exercises are tried by a test, which takes each indented line for a command.
var exercises = template.Must(template.New("").Parse(`The fleet is up. In another terminal:

  cd {{.Folder}}
  export MUSTER_SSH_CONFIG=ssh_config MUSTER_INVENTORY=fleet.yaml

See what is wrong, and follow each "Next:":

  muster audit

An upgrade, and the way back:

  muster run upgrade --cluster edge-athens --target-version v1.36.3 --binary {{.NextK0s}} --yes
  muster run rollback --cluster edge-athens --allow-data-loss --yes

The worst night. First two of three disks are lost:

  for host in {{index .Delft 1}} {{index .Delft 2}}; do ssh -F ssh_config $host 'sudo systemctl stop k0scontroller; sudo k0s reset'; done
  muster run recover --cluster edge-delft --allow-data-loss --yes

A site with one controller. It is backed up, loses its only disk, and comes back:

  muster backup --cluster shop-7 --to backups
  ssh -F ssh_config {{.Shop}} 'sudo systemctl stop k0scontroller; sudo k0s reset'
  muster run restore --cluster shop-7 --backups backups --allow-data-loss --yes

Press Ctrl-C here to stop the fleet. That deletes its folder, with all that you have put there.
`))

func leaveRunning(cmd *cobra.Command, fleet *lab.Fleet) error {
	site, err := fleet.Add(lab.Spec{Name: "shop-7", Hosts: lab.Named("shop-7"), Version: lab.ByID})
	if err != nil {
		return err
	}
	facts := struct {
		Folder, NextK0s, Shop string
		Delft                 []string
	}{Folder: shellescape.Quote(filepath.Dir(fleet.Inventory())), NextK0s: nextK0s, Shop: "ssh://" + site.Hosts[0].ID()}
	for _, h := range fleet.Cluster("edge-delft").Hosts {
		facts.Delft = append(facts.Delft, "ssh://"+h.ID())
	}
	if err := exercises.Execute(cmd.OutOrStdout(), facts); err != nil {
		return err
	}
	<-cmd.Context().Done()
	return nil
}
