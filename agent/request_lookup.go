package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// A target is whom --member names: a member, or a host without one.
type target struct {
	member cluster.MemberID
	host   cluster.HostID
}

// lookUp fills in the request's Member and Host, and returns the indexes of the clusters that it is about.
func lookUp(r *plan.Request, observations *Observations) (chosen []int, err error) {
	match, err := inventory.Selection{Clusters: r.Clusters, Labels: r.Labels}.Compile()
	if err := errors.Join(err, r.Check()); err != nil {
		return nil, err
	}
	for i := range observations.Clusters {
		if selects(match, &observations.Clusters[i]) {
			chosen = append(chosen, i)
		}
	}
	var who target
	switch {
	case r.MemberArg == "" || r.Play.Spec().Lookup == plan.ByPlay:
	case r.Listed && len(chosen) > 1:
		return nil, fmt.Errorf("%s of %s selects %d clusters; name one", r.Play, r.MemberArg, len(chosen))
	case r.Listed:
		who.member, err = cluster.ParseMemberID(r.MemberArg)
	default:
		chosen, who, err = findMember(*r, observations, chosen)
	}
	if err == nil && r.HostArg != "" {
		chosen, who.host, err = findHost(*r, observations, chosen)
	}
	r.Member = who.member
	r.Host = who.host
	return chosen, err
}

func findHost(r plan.Request, observations *Observations, among []int) (chosen []int, host cluster.HostID, err error) {
	var matches []string
	for _, i := range among {
		for _, host = range plays.HostsCalled(&observations.Clusters[i], r.HostArg) {
			chosen = []int{i}
			matches = append(matches, fmt.Sprintf("%s in %s", host, observations.Clusters[i].Name))
		}
	}
	switch len(matches) {
	case 0:
		err = fmt.Errorf("%q is the address or the name of no controller that the inventory lists for the cluster; add it there first",
			r.HostArg)
	case 1:
	default:
		err = fmt.Errorf("%q matches %d hosts: %s; give the address, and narrow with --cluster", r.HostArg, len(matches), joined(matches))
	}
	return chosen, host, err
}

func findMember(r plan.Request, observations *Observations, among []int) (chosen []int, who target, err error) {
	var matches, unseen, onNamedHost, external, known []string
	lookup := r.Play.Spec().Lookup
	for _, i := range among {
		obs := &observations.Clusters[i]
		d := plays.Criteria{}.Diagnose(obs)
		members := plays.Candidates(obs, r.MemberArg)
		hosts := plays.HostsCalled(obs, r.MemberArg)
		// Hosts that disagree have been seen, and the planner says why it will not go on.
		split := slices.ContainsFunc(d.Findings, func(f plan.Finding) bool { return f.Code == plan.SplitCluster })
		// The only controller of a site is the member that is meant, whether or not its etcd answers.
		split = split || lookup == plan.InHostsWithoutList || lookup == plan.InMemberListOrHosts && plays.IsAlone(obs)
		if len(d.Members) == 0 && !d.Complete && (!split || len(members)+len(hosts) == 0) {
			unseen = append(unseen, string(obs.Name))
		}
		for _, m := range members {
			chosen = []int{i}
			who = target{member: m.ID}
			matches = append(matches, fmt.Sprintf("%s in %s", m, obs.Name))
		}
		if lookup != plan.InMemberList && len(members) == 0 {
			for _, id := range hosts {
				chosen = []int{i}
				who = target{host: id}
				matches = append(matches, fmt.Sprintf("%s in %s", id, obs.Name))
			}
		}
		for _, m := range d.Members {
			if len(d.EtcdHosts) > 0 && (m.Name == r.MemberArg || m.ID.String() == r.MemberArg) ||
				slices.Contains(d.EtcdHosts, r.MemberArg) {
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
			r.MemberArg, len(matches), joined(matches))
	case len(unseen) > 0:
		return nil, who, fmt.Errorf("%w: %q may be a member of %s, which gave no member list; "+
			"run `muster audit` to see why, or narrow with --cluster", plan.ErrUnseen, r.MemberArg, joined(unseen))
	case len(matches) == 0 && len(onNamedHost) > 0:
		// The tie between a host and a member may be a guess, so a person must confirm it.
		return nil, who, fmt.Errorf("%q names a host, not a member; if you mean the member that lives there, give its ID: %s",
			r.MemberArg, joined(onNamedHost))
	case len(matches) == 0 && len(external) > 0:
		return nil, who, fmt.Errorf("%q is a member of an external etcd; list %s as a cluster with `distribution: etcd`",
			r.MemberArg, strings.Join(external, ", "))
	case len(matches) == 0:
		return nil, who, fmt.Errorf("%q is the ID, name or peer address of no member; unless it has been removed already, "+
			"name one of those that `muster audit --all` lists: %s", r.MemberArg, joined(known))
	}
	return chosen, who, nil
}
