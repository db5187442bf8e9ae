package plays

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"muster/cluster"
)

// CheckHostname says why a name cannot be a controller's, if it cannot.
func CheckHostname(name string) error {
	if !validName(name) || mixedCase(name) || len(name) > 63 {
		return fmt.Errorf("%q is no valid hostname: use up to 63 lower-case letters, digits, hyphens and dots", name)
	}
	return nil
}

// mayRejoin guards every step up to the join, so that no member is taken out
// that could not come back.
func (r *roll) mayRejoin(step Step) Decision {
	h := r.obs.Host(step.Return.Host)
	if h == nil || h.Failure != nil {
		return refuse(RefusedUnseen, "let muster reach that host", "refusing to rejoin %s: it could not be read", step.Return.Host).briefly()
	}
	for _, guard := range []func(*cluster.Host, Step) Decision{r.hostCanJoin, r.clusterCanTakeIn, r.noRejoinUnfinished, r.nameIsFree} {
		if d := guard(h, step); d.Ruling != Go {
			return d.prefixed("refusing to rejoin %s", h.ID)
		}
	}
	return nextStartIsValid(h).prefixed("refusing to rejoin %s", h.ID)
}

func (r *roll) hostCanJoin(h *cluster.Host, step Step) Decision {
	switch address := r.nextAddress(h); {
	case h.Distribution != cluster.K0s || h.Service.Init == "":
		return refuse(RefusedNoCure, "run `k0s install controller` there with its peers' flags, and do not start it", "it has no k0scontroller service")
	case h.K0s.Storage != cluster.ManagedEtcd:
		return refuse(RefusedWrongPlay, "leave this cluster out", "k0s manages no etcd there")
	case path.Clean(h.Etcd.DataDir) != path.Join(h.K0s.DataDir, "etcd"):
		// k0s looks only in its own folder to see whether it has joined.
		return refuse(RefusedNextStart, "take data-dir out of spec.storage.etcd first, and mount that disk at "+h.K0s.DataDir+"/etcd",
			"its etcd keeps its data in %s, so k0s would try to join again at every start", h.Etcd.DataDir)
	case h.K0s.InlineToken:
		return refuse(RefusedNextStart, "take it out of the service first", "its service holds a join token, which would outrank a new one")
	case h.Etcd.CA != "" && h.Etcd.CA != step.Return.CA && !r.sharesCA(h):
		return refuse(RefusedDrift, "take it out of the inventory, or make a new plan", "it has been given to another cluster since the plan was made")
	case slices.Contains(r.outsiders, h) && (len(h.Etcd.Members) > 1 && !r.listsOurs(h) || h.Etcd.Running && !answers(h)):
		return refuse(RefusedSplit, "correct the inventory, or take it out of that cluster first", "it may be a member of another cluster with more hosts")
	case slices.Contains(h.K0s.FloatingAddresses, address):
		return refuse(RefusedNextStart, "set spec.storage.etcd.peerAddress to a fixed one first", "it would join at the floating address %s", address)
	case isIP(address) && len(h.Addresses) > 0 && !slices.ContainsFunc(h.Addresses, func(own string) bool { return sameAddress(own, address) }):
		return refuse(RefusedNextStart, "correct spec.storage.etcd.peerAddress first", "it would join at %s, which is not its address", address)
	}
	return proceed()
}

// listsOurs reports whether a host with other data follows this cluster's own members.
func (r *roll) listsOurs(h *cluster.Host) bool {
	return r.sharesCA(h) && slices.ContainsFunc(h.Etcd.Members, func(m cluster.Member) bool { return m.ID != ownID(h) && r.member(m.ID) != nil })
}

// clusterCanTakeIn wants every other member well, as etcd itself does before it adds one.
func (r *roll) clusterCanTakeIn(h *cluster.Host, step Step) Decision {
	own := r.memberOn(h)
	other := func(fits func(*member) bool) *member {
		return r.first(func(m *member) bool { return m != own && fits(m) })
	}
	switch {
	case !r.confirmed:
		return refuse(RefusedQuorum, "restore quorum first", "no peer is healthy").briefly()
	case other(func(m *member) bool { return !m.Learner }) == nil:
		return refuse(RefusedLastMember, "join another controller first", "it is the only controller")
	case r.possibleMember(h) != nil:
		return refuse(RefusedLiveMember, "run `muster audit` to see why", "it may have the data of the member %s", r.possibleMember(h)).briefly()
	case step.Action != ActionJoin && own != nil && len(r.members) < len(step.Before.Members)+step.Before.Vacancies:
		return refuse(RefusedQuorum, "bring that one back first", "the host before it has not come back").briefly()
	}
	if m := other(func(m *member) bool { return m.Learner || !m.Started() }); m != nil {
		return refuse(RefusedJoinBlocked, "wait for it, or remove it first", "%s has not finished joining", m).briefly()
	}
	if m := other(func(m *member) bool { return m.health != cluster.Healthy }); m != nil {
		return refuse(RefusedQuorum, r.mend(cmp.Or(own, &member{}).ID), "%s is not healthy", m).briefly()
	}
	if m := other(func(m *member) bool { return m.host.K0s.Version == "" || m.host.K0s.Version != h.K0s.DiskVersion }); m != nil {
		return refuse(RefusedVersionSkew, "bring them to one version first", "it would start k0s %s, and %s runs %s",
			cmp.Or(h.K0s.DiskVersion, "of an unknown version"), m, cmp.Or(m.host.K0s.Version, "an unknown one")).briefly()
	}
	leaver := other(func(m *member) bool {
		return slices.ContainsFunc(r.armedLeaves(), func(o cluster.Object) bool { return o.MemberID == m.ID })
	})
	switch {
	case len(r.alarms) > 0:
		return refuse(RefusedAlarm, "clear the alarm first", "etcd has raised %s", r.alarms[0].Kind)
	case !r.objectsKnown():
		return refuse(RefusedUnseen, "bring it back first", "the Kubernetes API does not answer, and a join token comes from there").briefly()
	case own != nil && r.noUpgradeUnderWay().Ruling != Go:
		return r.noUpgradeUnderWay()
	case r.sponsorOf(own, step).K0s.ExternalPort:
		return refuse(RefusedJoinBlocked, "take the port out of spec.api.externalAddress first",
			"a token from %s would send it to the Kubernetes API, because spec.api.externalAddress has a port", r.sponsorOf(own, step).ID)
	case leaver != nil:
		return refuse(RefusedLeave, "finish that with remove-member, or "+unsetLeave, "%s was asked to leave, and k0s may do that meanwhile", leaver)
	case r.joinCostsQuorum(h) && !step.Return.Outage:
		return refuse(RefusedOutage, "add a third controller first, or pass --allow-outage to accept the risk",
			"k0s %s joins as a voter at once, so from one voter to two there is no quorum until the join has worked", h.K0s.DiskVersion)
	}
	return proceed()
}

// sponsorOf returns the host that makes the join token. Every other member must be healthy.
func (r *roll) sponsorOf(own *member, step Step) *cluster.Host {
	if h := r.obs.Host(step.Helper); h != nil && step.Action != ActionMoveLeader {
		return h
	}
	return r.helper(cmp.Or(own, &member{}).ID).host
}

// belongsHere keeps rejoin from a host that may have been listed by mistake, and
// hold another cluster's newest data. A controller of ours that has founded a
// cluster by accident runs alone, and still has a member or an object at its
// address, or our CA, or the cluster ID that follows from that address. Once it
// is stopped, only the member ID that follows from that address shows as much.
//
// This is asked at planning, since the play itself removes that evidence.
func (r *roll) belongsHere(h *cluster.Host) Decision {
	if !slices.Contains(r.outsiders, h) {
		return r.isTheListedCluster(h)
	}
	var was []cluster.MemberID
	if m := r.memberOn(h); m != nil {
		was = append(was, m.ID)
	}
	for _, o := range r.objects() {
		at := slices.ContainsFunc(addressesOf(h), func(address string) bool { return sameAddress(o.PeerAddress, address) })
		if at && r.member(o.MemberID) == nil {
			was = append(was, o.MemberID)
		}
	}
	switch {
	case answers(h) && (len(was) > 0 || clusterIDOf(h) == r.identity.ClusterID || r.sharesCA(h)):
		return proceed()
	case !answers(h) && (slices.Contains(was, ownID(h)) || ownID(h) == 0 && len(was) > 0):
		return proceed()
	}
	return refuse(RefusedSplit, "correct the inventory or, if its data is worth nothing, stop k0s there and move that away by hand",
		"refusing to rejoin %s: it has another cluster's data, and nothing shows that this is only a wiped controller of ours", h.ID)
}

// isTheListedCluster keeps an empty host from joining a stray, while the cluster
// that the inventory means may be on the hosts that are out of reach.
func (r *roll) isTheListedCluster(h *cluster.Host) Decision {
	unknown := slices.DeleteFunc(r.controllers(), func(other *cluster.Host) bool { return other.Failure == nil || r.memberOn(other) != nil })
	if r.holds(h) || r.memberOn(h) != nil || len(unknown) < len(r.holders) {
		return proceed()
	}
	return refuse(RefusedUnseen, "let muster reach the listed hosts, or take those that are gone out of the inventory",
		"refusing to rejoin %s: the cluster that it belongs to may be on %s, and not on %s", h.ID, hostList(unknown), hostList(r.holders))
}

// noRejoinUnfinished keeps one host after another across plans too: a fault
// that has kept one from joining would keep the next one out as well.
func (r *roll) noRejoinUnfinished(h *cluster.Host, step Step) Decision {
	own := r.memberOn(h)
	if own == nil || own.health != cluster.Healthy {
		return proceed()
	}
	if r.tokenOut(step.Return) {
		return refuse(RefusedJoinBlocked, "apply the earlier plan again, or wait ten minutes", "the token of an earlier rejoin is still out")
	}
	for _, other := range r.controllers() {
		if r.leftOut(other) && r.belongsHere(other).Ruling == Go {
			return refuse(RefusedJoinBlocked, fmt.Sprintf("first run `%s`, or take it out of the inventory", r.rejoinCommand(other)),
				"%s has k0s installed and is no member", other.ID)
		}
	}
	return proceed()
}

func (r *roll) joinCostsQuorum(h *cluster.Host) bool {
	t := r.tally()
	if own := r.memberOn(h); own != nil && !own.Learner {
		t = t.Removed(own.health)
	}
	t.Voters++
	return !t.HasQuorum() && !parseVersion(h.K0s.DiskVersion).joinsAsLearner()
}

func (r *roll) nameIsFree(h *cluster.Host, step Step) Decision {
	const rename = "give this member another with --hostname"
	hostname := step.Return.Hostname
	name := cmp.Or(h.K0s.MemberName, hostname)
	if err := CheckHostname(hostname); err != nil {
		return refuse(RefusedName, rename, "%v", err)
	}
	if mixedCase(name) || !validName(name) {
		return refuse(RefusedName, "correct the name under spec.storage.etcd there first", "its configuration names the member %q, whatever the hostname", name)
	}
	for _, s := range r.seats() {
		if s.host != h && (s.bears(name) || s.bears(hostname) || s.host != nil && strings.EqualFold(s.host.Hostname, hostname)) {
			return refuse(RefusedName, rename, "%q is the name of %s", hostname, s)
		}
	}
	return proceed()
}
