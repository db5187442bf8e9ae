package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

// A HostGroup is the listed hosts that have the data of one etcd cluster.
// An inventory that is right has one group.
type HostGroup struct {
	// Reference has the most trustworthy member list, if any host has a list.
	Reference *cluster.Host
	Hosts     []*cluster.Host
	// claim is how many of the listed hosts the group accounts for.
	claim int
	// stale is set if a recover or a restore has left the group behind. It then has no claim.
	stale bool
}

// groupHosts sorts the hosts that have etcd data into groups, and says which
// group is the cluster: the first, unless contested is set.
//
// The inventory says which cluster is meant, so a group counts by the listed
// hosts that it accounts for, and never by the length of its member list.
// With h1, h2 and h3 listed:
//
//	h1 h2 h3 run together, and h4 is a stray from a cluster of five.
//	  3 against 1: the three are the cluster.
//	h1 was wiped and has founded a cluster of one. h2 still lists h1, h2 and h3,
//	and h3 is out of reach.
//	  1 against 3, since h2's list accounts for the other two.
//	h1 runs alone, and h2 and h3 are stopped, with data that h1 knows nothing of.
//	  Contested: h1 takes writes, and the real data may be on the other two.
//	h1 runs alone, and its database records the removal of h2's and h3's members.
//	  One group: the cluster has shrunk.
//	The same, but h1 has a new cluster ID, and h2 and h3 run with a quorum of their own.
//	  h1 is the cluster, since it was recovered. The other two are stale.
func groupHosts(obs *cluster.Observation) (groups []HostGroup, contested bool) {
	hosts := byTrust(obs)
	undecided := originsTie(hosts)
	for _, h := range hosts {
		fits := func(g HostGroup) bool {
			return g.includes(obs, h) && (!undecided || storedOrigin(g.Reference) == storedOrigin(h))
		}
		// Without TLS, a member that has no quorum, such as a learner, also fits another site with the same addresses.
		isListedBy := func(g HostGroup) bool {
			return !h.Etcd.Linearizable && lists(g.Reference, h.Etcd.Status.MemberID) && fits(g)
		}
		i := slices.IndexFunc(groups, isListedBy)
		if i < 0 {
			i = slices.IndexFunc(groups, fits)
		}
		if i < 0 {
			i = len(groups)
			groups = append(groups, HostGroup{Reference: h})
		}
		groups[i].Hosts = append(groups[i].Hosts, h)
	}
	if len(groups) < 2 {
		return groups, false
	}
	for i := range groups {
		groups[i].stale = slices.ContainsFunc(groups, func(g HostGroup) bool { return g.supersedes(groups[i]) })
		if !groups[i].stale {
			groups[i].claim = groups[i].accountsFor(obs, groups)
		}
	}
	slices.SortStableFunc(groups, func(a, b HostGroup) int { return cmp.Compare(b.claim, a.claim) })
	oneWorks := slices.ContainsFunc(groups, func(g HostGroup) bool { return g.Reference.Etcd.Linearizable && !g.stale })
	contested = undecided || groups[0].claim == groups[1].claim || groups[0].gaveNoList() && oneWorks
	if i := slices.IndexFunc(groups, func(g HostGroup) bool { return g.gaveNoList() && !g.stale }); contested && i > 0 {
		// The only permitted step is to start etcd on these hosts, so that they can report their member list.
		groups[0], groups[i] = groups[i], groups[0]
	}
	return groups, contested
}

// byTrust lists the hosts that have etcd data, the best reference first. So the
// real cluster is the first to be asked whether a stopped host is its own.
func byTrust(obs *cluster.Observation) []*cluster.Host {
	hosts := make([]*cluster.Host, 0, len(obs.Hosts))
	for i := range obs.Hosts {
		if h := &obs.Hosts[i]; WasRead(h) && (h.Etcd.HasData || Answers(h)) {
			hosts = append(hosts, h)
		}
	}
	slices.SortStableFunc(hosts, func(a, b *cluster.Host) int {
		return cmp.Or(
			cmp.Compare(confirmedMembers(b), confirmedMembers(a)),
			cmp.Compare(min(len(b.Etcd.Members), 1), min(len(a.Etcd.Members), 1)),
			cmp.Compare(sharingOrigin(obs, b), sharingOrigin(obs, a)),
			cmp.Compare(sharingCA(obs, b), sharingCA(obs, a)),
			cmp.Compare(b.Etcd.Status.AppliedIndex, a.Etcd.Status.AppliedIndex))
	})
	return hosts
}

func confirmedMembers(h *cluster.Host) int {
	if h.Etcd.Linearizable {
		return len(h.Etcd.Members)
	}
	return 0
}

// gaveNoList reports whether no host of the group gave a member list.
func (g HostGroup) gaveNoList() bool { return len(g.Reference.Etcd.Members) == 0 }

// accountsFor counts the group's own hosts, and its other members that have a
// listed host at their address. Sites may share private addresses, so a host
// that runs with peers of its own is never counted for another group.
func (g HostGroup) accountsFor(obs *cluster.Observation, groups []HostGroup) int {
	var unclaimed []*cluster.Host
	for i := range obs.Hosts {
		h := &obs.Hosts[i]
		hasPeers := func(other HostGroup) bool {
			return len(other.Reference.Etcd.Members) > 1 && slices.Contains(other.Hosts, h)
		}
		if !slices.Contains(g.Hosts, h) && !slices.ContainsFunc(groups, hasPeers) {
			unclaimed = append(unclaimed, h)
		}
	}
	claim := len(g.Hosts)
	for _, listed := range g.Reference.Etcd.Members {
		m := NewMember(listed)
		there := func(h *cluster.Host) bool { return m.At(AddressesOf(h)...) }
		counted := slices.ContainsFunc(g.Hosts, func(h *cluster.Host) bool { return OwnID(h) == m.ID || there(h) })
		if !counted && slices.ContainsFunc(unclaimed, there) {
			claim++
		}
	}
	return claim
}

// StartsMaySettle reports whether the cluster is contested, and hosts of the
// first group can be started to find out more.
func (v *View) StartsMaySettle() bool { return v.Contested && v.Groups[0].gaveNoList() }

// DescribeContest names each side.
func (v *View) DescribeContest() string {
	var sides []string
	for _, g := range v.Groups {
		state := "in a cluster of " + Count(len(g.Reference.Etcd.Members), "member")
		if g.gaveNoList() {
			state = "with data, and no answer from etcd"
		} else if len(g.Reference.Etcd.Members) == 1 {
			state = "alone"
		}
		sides = append(sides, fmt.Sprintf("%s (%s)", HostList(g.Hosts), state))
	}
	return "nothing shows which of these is the real cluster: " + strings.Join(sides, ", or ")
}
