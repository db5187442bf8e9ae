package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

const playsHelp = `Plays for every distribution:
  repair          fix every finding that has one safe cure, in a safe order
  cleanup         delete what plays have saved or set aside on the hosts

For k0s, kubeadm and etcd:
  remove-member   remove --member from etcd; on k0s, stop it and clean up too
  remove-learner  the same for a learner; without --member, for every stuck one
  defrag          defragment the databases, and clear a NOSPACE alarm
  restart         every controller or --member, one at a time, the leader last

For k0s and kubeadm:
  reboot          as restart, for the machines; needs --allow-reboot
  renew-certs     renew the certificates that expire soon or have expired
  sync-keys       give a controller its peers' CAs and keys, and restart it
  update-peer-url tell etcd the new address at which a member already runs

For k0s and etcd:
  restore-quorum  start every voter whose etcd is down and whose data is intact

For k0s and openshift:
  replace-member  remove the dead --member; on k0s, --host takes its place

For k0s:
  repair-cr       delete stray EtcdMember objects; restart k0s where needed
  rejoin          remove --member and join it again, under a corrected name
  add-member      install k0s on --host as its peers have it, and join it
  recover         after a lost majority, found a new cluster on the newest
                  survivor and join the rest; needs --allow-data-loss
  restore         the same from --snapshot, also onto empty hosts

For openshift:
  repair-machine-config
                  mend nodes whose machine-config daemon is stuck

Without PLAY, the plays listed under "plays:" in the inventory are used.`

// requestFlags say what to plan.
type requestFlags struct {
	agent.Request
	// snapshot is read once the inventory is known, since it may be on one of the hosts.
	snapshot string
}

func (r *requestFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	exactlyOne := func(value *string, name, usage string) {
		parsedFlag(cmd, value, name, name, usage, func(text string) (string, error) {
			// An unset variable must not turn the removal of one learner into the removal of all that are stuck.
			if text == "" || *value != "" {
				return "", errors.New("name exactly one " + name)
			}
			return text, nil
		})
	}
	exactlyOne(&r.Member, "member", "hex ID, name or peer address of the one member to work on")
	exactlyOne(&r.Host, "host", "address or name of the listed host that add-member or replace-member joins")
	flags.StringVar((*string)(&r.Finding), "finding", "", "rejoin every host with this `code`: hostname-mixed-case")
	parsedFlag(cmd, &r.Hostname, "hostname", "name", "name under which the host joins (default: its own in lower case)",
		func(text string) (string, error) {
			return text, plays.CheckHostname(text)
		})
	parsedFlag(cmd, &r.DrainTimeout, "drain-timeout", "time",
		"limit for draining a controller that is also a worker (default 5m)", durationFrom(time.Second))
	flags.BoolVar(&r.AllowOutage, "allow-outage", false, "permit a step that costs quorum for seconds, where none can avoid it")
	certWarningFlag(cmd, &r.CertWarning, "have renew-certs renew certificates that expire within this time")
	flags.BoolVar(&r.AllowRemoval, "allow-removal", false,
		"let repair remove stuck learners, and members with the finding corrupted-removal")
	flags.BoolVar(&r.AllowReboot, "allow-reboot", false, "let reboot or repair-machine-config reboot nodes, one at a time")
	parsedFlag(cmd, &r.OlderThan, "older-than", "days", "have cleanup delete the leftovers of at least this age; 0 for all (default 7d)",
		func(text string) (*time.Duration, error) {
			age, err := parseDaysFrom(0, text)
			return &age, err
		})
	flags.BoolVar(&r.AllowDataLoss, "allow-data-loss", false, "let recover or restore lose the writes that the plan names")
	flags.StringArrayVar(&r.Lost, "lost", nil, "ID, name or address of a `voter` that is out of reach and stays off; repeats")
	flags.StringVar(&r.snapshot, "snapshot", "", "backup or snapshot `file` to restore, here or as HOST:/PATH")
	for _, play := range plan.Plays() {
		cmd.ValidArgs = append(cmd.ValidArgs, string(play))
	}
}

// requests returns what to plan, and the part of the fleet that it is about.
func (r *requestFlags) requests(args []string, fleet *inventory.Fleet) ([]agent.Request, *inventory.Fleet, error) {
	if r.snapshot != "" {
		// The returned request shares this pointer, and readSnapshot fills it in.
		r.Snapshot = new(cluster.Snapshot)
	}
	if len(args) == 0 {
		return r.fromInventory(fleet)
	}
	r.Play = plan.Play(args[0])
	if r.Play.Rebuilds() && len(fleet.Clusters) > 1 {
		return nil, nil, fmt.Errorf("%s works on one cluster, and %d are selected; name it with --cluster", r.Play, len(fleet.Clusters))
	}
	if err := r.Check(); err != nil {
		return nil, nil, fmt.Errorf("%w; --help lists the plays and their flags", err)
	}
	return []agent.Request{r.Request}, fleet, nil
}

// fromInventory returns the plays that the inventory lists, and the clusters that they select.
// Only --allow-outage, --allow-reboot and --cert-warning may be added to them.
func (r *requestFlags) fromInventory(fleet *inventory.Fleet) ([]agent.Request, *inventory.Fleet, error) {
	requests := agent.Requests(fleet)
	permitted := agent.Request{AllowOutage: r.AllowOutage, AllowReboot: r.AllowReboot, CertWarning: r.CertWarning}
	if len(requests) == 0 || !reflect.DeepEqual(r.Request, permitted) {
		return nil, nil, errors.New("name a play, as in `repair-cr`; it can be left out only if the inventory lists plays, " +
			"and no flag such as --member says what to work on")
	}
	concerned := map[string]bool{}
	for i := range requests {
		requests[i].AllowOutage = requests[i].AllowOutage || r.AllowOutage
		requests[i].AllowReboot = r.AllowReboot && (requests[i].Play == plan.Reboot || requests[i].Play == plan.RepairMachineConfig)
		if requests[i].Play == plan.RenewCerts {
			requests[i].CertWarning = r.CertWarning
		}
		if selected, err := fleet.Select(requests[i].Selection); err == nil {
			for _, c := range selected.Clusters {
				concerned[c.Name] = true
			}
		}
	}
	narrowed := *fleet
	narrowed.Clusters = slices.DeleteFunc(slices.Clone(fleet.Clusters), func(c inventory.Cluster) bool { return !concerned[c.Name] })
	if len(narrowed.Clusters) == 0 {
		return nil, nil, errors.New("none of the inventory's plays is for a selected cluster; name a play, or widen the selection")
	}
	return requests, &narrowed, nil
}

// readSnapshot fills in the Snapshot of the request that [requestFlags.requests] has returned.
func (r *requestFlags) readSnapshot(ctx context.Context, reach *agent.Agent, fleet *inventory.Fleet) error {
	if r.snapshot == "" {
		return nil
	}
	snapshot, err := reach.InspectSnapshot(ctx, fleet, r.snapshot)
	if err == nil {
		*r.Snapshot = *snapshot
	}
	return err
}
