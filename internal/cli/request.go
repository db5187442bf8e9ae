package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/inventory"
	"muster/plays"
)

const playsHelp = `Plays:
  repair-cr       delete stray EtcdMember objects; restart k0s where needed
  remove-member   remove --member from etcd, then stop k0s there and clean up
  remove-learner  the same for a learner; without --member, for every stuck one
  restore-quorum  start every voter whose etcd is down and whose data is intact
  repair          every finding that has one safe cure, in a safe order
  rejoin          take --member out and bring it back, under a better name
  renew-certs     issue anew the certificates that end soon or have expired
  defrag          give free pages back, and clear a NOSPACE alarm
  replace-member  OpenShift: replace the unhealthy --member
  repair-machine-config
                  OpenShift: mend nodes whose machine-config daemon is stuck

Without PLAY, the inventory's own plays: are taken.`

// requestFlags say what to plan.
type requestFlags struct{ agent.Request }

func (r *requestFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	parsedFlag(cmd, &r.Member, "member", "member", "hex ID, name or peer address of the one member to work on",
		func(text string) (string, error) {
			// An unset variable must not turn a named removal into a sweep.
			if text == "" || r.Member != "" {
				return "", errors.New("name exactly one member")
			}
			return text, nil
		})
	flags.StringVar((*string)(&r.Finding), "finding", "", "rejoin every host with this `code`: hostname-mixed-case")
	parsedFlag(cmd, &r.Hostname, "hostname", "name", "name under which --member rejoins (default: its own in lower case)",
		func(text string) (string, error) {
			return text, plays.CheckHostname(text)
		})
	parsedFlag(cmd, &r.DrainTimeout, "drain-timeout", "time",
		"limit for rejoin to drain a controller that is also a worker (default 5m)", durationFrom(time.Second))
	flags.BoolVar(&r.AllowOutage, "allow-outage", false, "permit a step that costs quorum for seconds, where none can avoid it")
	certWarningFlag(cmd, &r.CertWarning, "have renew-certs take certificates that end within this time")
	flags.BoolVar(&r.AllowRemoval, "allow-removal", false, "let repair remove corrupted removals and stuck learners")
	flags.BoolVar(&r.AllowReboot, "allow-reboot", false, "let repair-machine-config reboot nodes, one at a time")
	for _, play := range plays.Plays() {
		cmd.ValidArgs = append(cmd.ValidArgs, string(play))
	}
}

// requests returns what to plan, and the part of the fleet that it is about.
func (r *requestFlags) requests(args []string, fleet *inventory.Fleet) ([]agent.Request, *inventory.Fleet, error) {
	if len(args) == 1 {
		r.Play = plays.Play(args[0])
		if err := r.Check(); err != nil {
			return nil, nil, fmt.Errorf("%w; --help lists the plays and their flags", err)
		}
		return []agent.Request{r.Request}, fleet, nil
	}
	requests := agent.Requests(fleet)
	if len(requests) == 0 || r.Member != "" || r.AllowRemoval || r.Finding != "" || r.Hostname != "" || r.DrainTimeout != 0 {
		return nil, nil, errors.New("name a play, as in `repair-cr`; only an inventory with plays: can do without, " +
			"and then takes no flags that say what to work on")
	}
	concerned := map[string]bool{}
	for i := range requests {
		requests[i].AllowOutage = requests[i].AllowOutage || r.AllowOutage
		requests[i].AllowReboot = r.AllowReboot && requests[i].Play == plays.RepairMachineConfig
		if requests[i].Play == plays.RenewCerts {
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
