package agent

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/inventory"
	"muster/plays"
)

// Request asks for one play on a selection of clusters.
type Request struct {
	Play plays.Play
	inventory.Selection
	// Member is a hex ID, a name or a peer address. It must match exactly one
	// member in the whole selection. For rejoin it may also name a host that has none.
	Member string
	// Finding has rejoin take every host with that finding, in place of Member.
	Finding plays.Code
	// Hostname is the name under which rejoin brings Member back; its own in lower case unless set.
	Hostname string
	// DrainTimeout limits rejoin's drain; five minutes unless set.
	DrainTimeout time.Duration
	// AllowOutage permits a restart or a join that costs quorum, in a cluster of one or two voters.
	AllowOutage bool
	// AllowRemoval lets the play repair remove members that nobody named.
	AllowRemoval bool
	// AllowReboot lets repair-machine-config reboot nodes.
	AllowReboot bool
	// CertWarning has renew-certs take the hosts with a certificate that ends so soon; 30 days unless set.
	CertWarning time.Duration

	// standing marks a request that is made again and again, as under `plays:`.
	// Member must then be a hex ID, and it is no error if that has left.
	standing bool
}

// Requests returns the inventory's own `plays:`.
func Requests(fleet *inventory.Fleet) []Request {
	var requests []Request
	for _, p := range fleet.Plays {
		requests = append(requests, requestOf(p))
	}
	return requests
}

func requestOf(p inventory.Play) Request {
	return Request{
		Play: plays.Play(p.Play), Selection: p.Selection, Member: p.Member, standing: true,
		AllowOutage: p.AllowOutage, AllowRemoval: p.AllowRemoval,
	}
}

// Check finds the mistakes that need no look at a host.
func (r Request) Check() error {
	switch {
	case !slices.Contains(plays.Plays(), r.Play):
		return fmt.Errorf("there is no play %q, only %s", r.Play, joined(plays.Plays()))
	case (r.Play == plays.RemoveMember || r.Play == plays.ReplaceMember) && r.Member == "":
		return fmt.Errorf("%s needs a member: a hex ID, a name or a peer address", r.Play)
	case r.Play != plays.Rejoin && (r.Finding != "" || r.Hostname != "" || r.DrainTimeout != 0):
		return fmt.Errorf("a finding, a hostname or a drain timeout means something to rejoin only, not to %s", r.Play)
	case r.Play == plays.Rejoin && (r.Member == "") == (r.Finding == ""):
		return errors.New("rejoin needs either one member or a finding")
	case r.Finding != "" && (r.Finding != plays.HostnameMixedCase || r.Hostname != ""):
		return fmt.Errorf("only %s is cured without naming each member, and takes no hostname", plays.HostnameMixedCase)
	case r.Hostname != "" && plays.CheckHostname(r.Hostname) != nil:
		return plays.CheckHostname(r.Hostname)
	case r.AllowReboot && r.Play != plays.RepairMachineConfig:
		return fmt.Errorf("allowing reboots means something to repair-machine-config only, not to %s", r.Play)
	case r.CertWarning != 0 && r.Play != plays.RenewCerts:
		return fmt.Errorf("a warning time for certificates means something to renew-certs only, not to %s", r.Play)
	case r.Member != "" && !r.Play.TakesMember():
		return fmt.Errorf("%s takes no member: it works on whole clusters", r.Play)
	case r.AllowRemoval && r.Play != plays.Repair:
		return fmt.Errorf("allowing removals means something to repair only, not to %s", r.Play)
	}
	return nil
}

// Settle is how long a learner should be watched before planning these requests.
func Settle(requests []Request) time.Duration {
	removesUnnamed := func(r Request) bool { return r.AllowRemoval || r.Play == plays.RemoveLearner && r.Member == "" }
	if slices.ContainsFunc(requests, removesUnnamed) {
		return removalSettle
	}
	return DefaultSettle
}

// A target is whom a request names: a member, or else a host.
type target struct {
	member cluster.MemberID
	host   cluster.HostID
}

// resolve returns the indexes of the clusters that a request is about, and its member.
func (r Request) resolve(observations *Observations) (chosen []int, who target, err error) {
	match, err := r.Compile()
	if err := errors.Join(err, r.Check()); err != nil {
		return nil, who, err
	}
	for i := range observations.Clusters {
		if selects(match, &observations.Clusters[i]) {
			chosen = append(chosen, i)
		}
	}
	switch {
	case r.Member == "":
		return chosen, who, nil
	case r.standing && len(chosen) > 1:
		return nil, who, fmt.Errorf("the removal of %s selects %d clusters; name one", r.Member, len(chosen))
	case r.standing:
		who.member, err = cluster.ParseMemberID(r.Member)
		return chosen, who, err
	}
	return r.find(observations, chosen)
}

func (r Request) find(observations *Observations, among []int) (chosen []int, who target, err error) {
	var matches, unseen, onNamedHost []string
	for _, i := range among {
		obs := &observations.Clusters[i]
		d := plays.Diagnose(obs, plays.Version{})
		members := plays.Candidates(obs, r.Member)
		hosts := plays.HostsCalled(obs, r.Member)
		// Hosts that disagree have been seen, and the planner says why it will not go on.
		split := slices.ContainsFunc(d.Findings, func(f plays.Finding) bool { return f.Code == plays.SplitCluster })
		if len(d.Members) == 0 && !d.Complete && (!split || len(members)+len(hosts) == 0) {
			unseen = append(unseen, string(obs.Name))
		}
		for _, m := range members {
			chosen = []int{i}
			who = target{member: m.ID}
			matches = append(matches, fmt.Sprintf("%s in %s", m, obs.Name))
		}
		if r.Play == plays.Rejoin && len(members) == 0 {
			for _, id := range hosts {
				chosen = []int{i}
				who = target{host: id}
				matches = append(matches, fmt.Sprintf("%s in %s", id, obs.Name))
			}
		}
		for _, m := range d.Members {
			if slices.Contains(hosts, m.Host) {
				onNamedHost = append(onNamedHost, fmt.Sprintf("%s in %s", m.ID, obs.Name))
			}
		}
	}
	switch {
	case len(matches) > 1:
		return nil, who, fmt.Errorf("%q matches %d members: %s; give the ID, and narrow with --cluster",
			r.Member, len(matches), joined(matches))
	case len(unseen) > 0:
		return nil, who, fmt.Errorf("%w: %q may be a member of %s, which gave no member list; "+
			"run `muster audit` to see why, or narrow with --cluster", ErrUnseen, r.Member, joined(unseen))
	case len(matches) == 0 && len(onNamedHost) > 0:
		// The tie between a host and a member may be a guess, so a person must confirm it.
		return nil, who, fmt.Errorf("%q names a host, not a member; if you mean the member that lives there, give its ID: %s",
			r.Member, joined(onNamedHost))
	case len(matches) == 0:
		return nil, who, fmt.Errorf("%q is the ID, name or peer address of no member; "+
			"`muster audit --all` lists the members, unless this one has been removed already", r.Member)
	}
	return chosen, who, nil
}
