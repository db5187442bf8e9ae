package join

import (
	"cmp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// mayJoin guards every step up to the join, so that no member is taken out
// that could not come back.
func mayJoin(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Join.Host)
	if !view.WasRead(h) {
		return etcd.RefusingJoin(step, etcd.RefuseUnread(h))
	}
	return etcd.RefusingJoin(step, joinIsSafe(s, step))
}

func joinIsSafe(s *engine.State, step plan.Step) plan.Decision {
	was := s.Host(step.Join.Host)
	if d := engine.FirstRefusal(etcd.DataIsMounted(s, was), etcd.UnderClusterCA(s, was)); !d.Goes() {
		return d
	}
	s, d := stateAfterPreparing(s, step)
	if !d.Goes() {
		return d
	}
	h := s.Host(step.Join.Host)
	for _, guard := range []func(*engine.State, *cluster.Host, plan.Step) plan.Decision{
		hostCanJoin, etcd.PeersAreWell, joinWouldWork, noRejoinUnfinished, nameIsFree,
	} {
		if d := guard(s, h, step); !d.Goes() {
			return d
		}
	}
	if d := controller.PeersWouldAccept(s, h); !d.Goes() && s.MemberOn(h).IsHealthy() {
		return d
	}
	return controller.NextStartIsValid(s, h)
}

func hostCanJoin(s *engine.State, h *cluster.Host, step plan.Step) plan.Decision {
	switch d := controller.HasOwnEtcd(h); {
	case !d.Goes():
		return d
	case h.K0s.InlineToken:
		return engine.Refuse(plan.RefusedNextStart, "its service holds a join token, which k0s would use in place of a new one").
			Remedy("take it out of the service first")
	case h.Etcd.CA != "" && h.Etcd.CA != step.Join.CA && !s.SharesCA(h):
		return engine.Refuse(plan.RefusedDrift, "it has been given to another cluster since the plan was made").
			Remedy("take it out of the inventory, or make a new plan")
	}
	return engine.FirstRefusal(etcd.HasNoOtherPeers(s, h), controller.OwnsAddress(h, controller.NextAddress(s, h)))
}

// joinWouldWork must come after [etcd.PeersAreWell], which makes sure that every peer has a host.
func joinWouldWork(s *engine.State, h *cluster.Host, step plan.Step) plan.Decision {
	otherVersion := func(m *view.Member) bool { return m.Host.K0s.Version == "" || m.Host.K0s.Version != h.K0s.DiskVersion }
	if m := s.PeerThat(h, otherVersion); m != nil {
		return engine.Refuse(plan.RefusedVersionSkew, "it would start k0s %s, and %s runs %s",
			cmp.Or(h.K0s.DiskVersion, "of an unknown version"), m, cmp.Or(m.Host.K0s.Version, "an unknown one")).
			Remedy("bring them to one version first").MayClear()
	}
	leaver := s.PeerThat(h, func(m *view.Member) bool {
		return slices.ContainsFunc(objects.PendingLeaves(s), func(o cluster.Object) bool { return o.MemberID == m.ID })
	})
	switch sponsor := sponsorOf(s, h, step); {
	case len(s.Alarms) > 0:
		return engine.Refuse(plan.RefusedAlarm, "etcd has raised %s", s.Alarms[0].Kind).Remedy("clear the alarm first")
	case !s.APIAnswered():
		return engine.Refuse(plan.RefusedUnseen, "the Kubernetes API does not answer, and a join token comes from there").
			Remedy("bring it back first").MayClear()
	case (s.MemberOn(h) != nil || step.Join.New) && !etcd.NoUpgradeUnderWay(s).Goes():
		return etcd.NoUpgradeUnderWay(s)
	case etcd.HasOddKeys(s, sponsor) != "":
		return engine.Refuse(plan.RefusedJoinBlocked, "it would get the keys of %s, and %s", sponsor.ID, etcd.HasOddKeys(s, sponsor)).
			Remedy("run sync-keys first")
	case sponsor.K0s.ExternalPort:
		return engine.Refuse(plan.RefusedJoinBlocked,
			"a token from %s would send it to the Kubernetes API, because spec.api.externalAddress has a port", sponsor.ID).
			Remedy("take the port out of spec.api.externalAddress first")
	case leaver != nil:
		return engine.Refuse(plan.RefusedLeave, "%s was asked to leave, and k0s may do that meanwhile", leaver).
			Remedy("finish that with remove-member, or " + objects.UnsetLeave)
	case joinCostsQuorum(s, h) && !step.Join.Outage:
		wayOut := "add a third controller"
		if step.Join.New {
			wayOut = "upgrade to a k0s that joins as a learner (v1.35.5, v1.36.1)"
		}
		return engine.Refuse(plan.RefusedOutage,
			"k0s %s joins as a voter at once, so from one voter to two there is no quorum until the join has worked", h.K0s.DiskVersion).
			Remedy("%s first, or pass --allow-outage to accept the risk", wayOut)
	}
	return engine.Go()
}

// sponsorOf returns the host that makes the join token. The Helper of a move-leader
// step is the next leader, who need not be that host.
func sponsorOf(s *engine.State, h *cluster.Host, step plan.Step) *cluster.Host {
	if helper := s.Host(step.Helper); helper != nil && step.Action != etcd.ActionMoveLeader {
		return helper
	}
	return s.Helper(s.IDOn(h)).Host
}

func joinCostsQuorum(s *engine.State, h *cluster.Host) bool {
	t := s.Tally()
	if own := s.MemberOn(h); own != nil && !own.Learner {
		t = t.Removed(own.Health)
	}
	t.Voters++
	return !t.HasQuorum() && !controller.VersionOf(h.K0s.DiskVersion).JoinsAsLearner()
}

// noRejoinUnfinished refuses to remove a healthy voter while an earlier rejoin is unfinished, even one of another plan.
// Whatever kept that host from joining would keep this one out too.
func noRejoinUnfinished(s *engine.State, h *cluster.Host, step plan.Step) plan.Decision {
	if !s.MemberOn(h).IsHealthy() {
		return engine.Go()
	}
	if hasValidToken(s, step) {
		return engine.Refuse(plan.RefusedJoinBlocked, "the join token of an earlier rejoin is still valid").
			Remedy("apply the earlier plan again, or wait ten minutes")
	}
	for _, other := range s.Controllers() {
		if installedNonMember(s, other) && etcd.BelongsHere(s, other).Goes() {
			return engine.Refuse(plan.RefusedJoinBlocked, "%s has k0s installed but is not a member", other.ID).
				Remedy("first run `%s`, or take it out of the inventory", s.Command(plan.Request{Play: plan.Rejoin, Host: other.ID}))
		}
	}
	return engine.Go()
}

func nameIsFree(s *engine.State, h *cluster.Host, step plan.Step) plan.Decision {
	const rename = "give this member another name with --hostname"
	hostname := step.Join.Hostname
	name := cmp.Or(h.K0s.MemberName, hostname)
	if err := cluster.CheckHostname(hostname); err != nil {
		return engine.Refuse(plan.RefusedName, "%v", err).Remedy(rename)
	}
	if view.MixedCase(name) || !view.ValidName(name) {
		return engine.Refuse(plan.RefusedName, "its configuration names the member %q, whatever the hostname", name).
			Remedy("correct the name under spec.storage.etcd there first")
	}
	for _, c := range s.NamedControllers() {
		taken := c.HasName(name) || c.HasName(hostname) || c.Host != nil && strings.EqualFold(c.Host.Hostname, hostname)
		if taken && c.Host != h {
			return engine.Refuse(plan.RefusedName, "%q is the name of %s", hostname, c).Remedy(rename)
		}
	}
	for _, other := range s.Obs.Hosts {
		if other.Worker && h.K0s.Workloads && strings.EqualFold(other.Hostname, hostname) {
			return engine.Refuse(plan.RefusedName, "%q is the name of the worker %s", hostname, other.ID).Remedy(rename)
		}
	}
	return engine.Go()
}
