package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// Request asks for one play on a selection of clusters.
type Request struct {
	Play plan.Play
	inventory.Selection
	// Member is a hex ID, a name or a peer address. It must match exactly one
	// member in the whole selection. For rejoin and sync-keys it may also name a host that has none.
	// For recover it names the survivor to take in place of the newest.
	Member string
	// Host is the address or the name of the listed host that add-member or replace-member has join.
	Host string
	// Finding has rejoin take every host with that finding, in place of Member.
	Finding plan.Code
	// Hostname is the name under which a host joins; its own in lower case unless set.
	Hostname string
	// DrainTimeout limits the drain of rejoin or reboot; five minutes unless set.
	DrainTimeout time.Duration
	// AllowOutage permits a restart or a join that costs quorum, in a cluster of one or two voters.
	AllowOutage bool
	// AllowRemoval lets the play repair remove members that nobody named.
	AllowRemoval bool
	// AllowReboot lets reboot and repair-machine-config reboot nodes.
	AllowReboot bool
	// WhileDown has restart and reboot stop each controller for [ApplyOptions.WhileDown].
	WhileDown bool
	// CertWarning has renew-certs take the hosts with a certificate that ends so soon; 30 days unless set.
	CertWarning time.Duration
	// OlderThan has cleanup take the leftovers of at least that age; 7 days if it is nil.
	OlderThan *time.Duration
	// AllowDataLoss is the consent that recover and restore need. Lost names each voter that they cannot reach.
	AllowDataLoss bool
	Lost          []string
	// Snapshot is what restore takes, as [Agent.InspectSnapshot] has found it.
	Snapshot *cluster.Snapshot

	// recurring marks a request that is made again and again, as under `plays:`.
	// Member must then be a hex ID, and it is no error if that has left.
	recurring bool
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
		Play: plan.Play(p.Play), Selection: p.Selection, Member: p.Member, recurring: true,
		AllowOutage: p.AllowOutage, AllowRemoval: p.AllowRemoval,
	}
}

// Check finds the mistakes that need no look at a host.
func (r Request) Check() error {
	switch {
	case !slices.Contains(plan.Plays(), r.Play):
		return fmt.Errorf("there is no play %q, only %s", r.Play, strings.Join(texts(plan.Plays()), ", "))
	case (r.Play == plan.RemoveMember || r.Play == plan.ReplaceMember) && r.Member == "":
		return fmt.Errorf("%s needs a member: a hex ID, a name or a peer address", r.Play)
	case r.Play == plan.AddMember && (r.Host == "" || r.Member != ""):
		return errors.New("add-member needs --host, and no member: the address or the name of a host in the inventory")
	case r.Play.LosesData() && r.recurring:
		return fmt.Errorf("%s can lose data, and so is never taken from an inventory; name it on the command line", r.Play)
	case r.Play == plan.Restore && r.Snapshot == nil:
		return errors.New("restore needs --snapshot: a backup, a snapshot of etcd, or one on a host as HOST:/PATH")
	case r.misplaced() != nil:
		return r.misplaced()
	case r.Play == plan.Rejoin && (r.Member == "") == (r.Finding == ""):
		return errors.New("rejoin needs either --member or --finding")
	case r.Finding != "" && (r.Finding != plan.HostnameMixedCase || r.Hostname != ""):
		return fmt.Errorf("only %s is cured without naming each member, and takes no hostname", plan.HostnameMixedCase)
	case r.Hostname != "" && plays.CheckHostname(r.Hostname) != nil:
		return plays.CheckHostname(r.Hostname)
	case r.Member != "" && !r.Play.TakesMember():
		return fmt.Errorf("%s takes no member: it works on whole clusters", r.Play)
	}
	return nil
}

// misplaced finds an option that the play would pass over in silence.
func (r Request) misplaced() error {
	for _, option := range []struct {
		given bool
		what  string
		takes []plan.Play
	}{
		{r.Finding != "", "a finding", []plan.Play{plan.Rejoin}},
		{r.Hostname != "", "a hostname", []plan.Play{plan.Rejoin, plan.AddMember, plan.ReplaceMember}},
		{r.Host != "", "--host", []plan.Play{plan.AddMember, plan.ReplaceMember}},
		{r.DrainTimeout != 0, "a drain timeout", []plan.Play{plan.Rejoin, plan.Reboot}},
		{r.AllowReboot, "allowing reboots", []plan.Play{plan.Reboot, plan.RepairMachineConfig}},
		{r.WhileDown, "--while-down", []plan.Play{plan.Restart, plan.Reboot}},
		{r.CertWarning != 0, "a warning time for certificates", []plan.Play{plan.RenewCerts}},
		{r.OlderThan != nil, "--older-than", []plan.Play{plan.Cleanup}},
		{r.AllowRemoval, "allowing removals", []plan.Play{plan.Repair}},
		{r.AllowDataLoss, "allowing data loss", []plan.Play{plan.Recover, plan.Restore}},
		{len(r.Lost) > 0, "--lost", []plan.Play{plan.Recover, plan.Restore}},
		{r.Snapshot != nil, "--snapshot", []plan.Play{plan.Restore}},
	} {
		if option.given && !slices.Contains(option.takes, r.Play) {
			return fmt.Errorf("%s means something to %s only, not to %s", option.what, joined(option.takes), r.Play)
		}
	}
	return nil
}

// Settle is how long a learner should be watched before planning these requests.
func Settle(requests []Request) time.Duration {
	removesUnnamed := func(r Request) bool { return r.AllowRemoval || r.Play == plan.RemoveLearner && r.Member == "" }
	if slices.ContainsFunc(requests, removesUnnamed) {
		return removalSettle
	}
	return DefaultSettle
}

// recovery leaves Member to the planner, since no etcd may be there to give a member list.
func (r Request) recovery() *plan.Recovery {
	if !r.Play.Rebuilds() {
		return nil
	}
	return &plan.Recovery{AllowDataLoss: r.AllowDataLoss, Lost: r.Lost, Survivor: r.Member, Snapshot: r.Snapshot}
}

// A target is whom a request names: a member, a host, or both.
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
	case r.Play.Rebuilds() && len(chosen) > 1:
		return nil, who, fmt.Errorf("%s works on one cluster, and %d are selected; name it with --cluster", r.Play, len(chosen))
	case r.Member == "" || r.Play.Rebuilds():
	case r.recurring && len(chosen) > 1:
		return nil, who, fmt.Errorf("the removal of %s selects %d clusters; name one", r.Member, len(chosen))
	case r.recurring:
		who.member, err = cluster.ParseMemberID(r.Member)
	default:
		chosen, who, err = r.find(observations, chosen)
	}
	if err == nil && r.Host != "" {
		chosen, who.host, err = r.findHost(observations, chosen)
	}
	return chosen, who, err
}

func (r Request) findHost(observations *Observations, among []int) (chosen []int, host cluster.HostID, err error) {
	var matches []string
	for _, i := range among {
		for _, host = range plays.HostsCalled(&observations.Clusters[i], r.Host) {
			chosen = []int{i}
			matches = append(matches, fmt.Sprintf("%s in %s", host, observations.Clusters[i].Name))
		}
	}
	switch len(matches) {
	case 0:
		err = fmt.Errorf("%q is the address or the name of no controller that the inventory lists for the cluster; add it there first", r.Host)
	case 1:
	default:
		err = fmt.Errorf("%q matches %d hosts: %s; give the address, and narrow with --cluster", r.Host, len(matches), joined(matches))
	}
	return chosen, host, err
}

func (r Request) find(observations *Observations, among []int) (chosen []int, who target, err error) {
	var matches, unseen, onNamedHost, external, known []string
	for _, i := range among {
		obs := &observations.Clusters[i]
		d := plays.Criteria{}.Diagnose(obs)
		members := plays.Candidates(obs, r.Member)
		hosts := plays.HostsCalled(obs, r.Member)
		// Hosts that disagree have been seen, and the planner says why it will not go on.
		split := slices.ContainsFunc(d.Findings, func(f plan.Finding) bool { return f.Code == plan.SplitCluster })
		// Under different CAs no etcd has quorum, or gives a member list.
		split = split || r.Play == plan.SyncKeys
		if len(d.Members) == 0 && !d.Complete && (!split || len(members)+len(hosts) == 0) {
			unseen = append(unseen, string(obs.Name))
		}
		for _, m := range members {
			chosen = []int{i}
			who = target{member: m.ID}
			matches = append(matches, fmt.Sprintf("%s in %s", m, obs.Name))
		}
		if (r.Play == plan.Rejoin || r.Play == plan.SyncKeys) && len(members) == 0 {
			for _, id := range hosts {
				chosen = []int{i}
				who = target{host: id}
				matches = append(matches, fmt.Sprintf("%s in %s", id, obs.Name))
			}
		}
		for _, m := range d.Members {
			if len(d.EtcdHosts) > 0 && (m.Name == r.Member || m.ID.String() == r.Member) || slices.Contains(d.EtcdHosts, r.Member) {
				external = d.EtcdHosts
			}
			known = append(known, cmp.Or(m.Name, m.ID.String()))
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
			"run `muster audit` to see why, or narrow with --cluster", plan.ErrUnseen, r.Member, joined(unseen))
	case len(matches) == 0 && len(onNamedHost) > 0:
		// The tie between a host and a member may be a guess, so a person must confirm it.
		return nil, who, fmt.Errorf("%q names a host, not a member; if you mean the member that lives there, give its ID: %s",
			r.Member, joined(onNamedHost))
	case len(matches) == 0 && len(external) > 0:
		return nil, who, fmt.Errorf("%q is a member of an external etcd; list %s as a cluster with `distribution: etcd`",
			r.Member, strings.Join(external, ", "))
	case len(matches) == 0:
		return nil, who, fmt.Errorf("%q is the ID, name or peer address of no member; unless it has been removed already, "+
			"name one of those that `muster audit --all` lists: %s", r.Member, joined(known))
	}
	return chosen, who, nil
}
