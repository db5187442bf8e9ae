package etcd

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// BelongsHere refuses a join that might mix up two clusters.
// Either the host, or the hosts of the cluster that muster sees, may have been listed by mistake.
// It runs only at planning, because the play itself removes the evidence.
//
//	h runs alone, and a member or an object of ours is at its address.   A wiped controller: it may rejoin.
//	h runs alone, with our CA or our cluster ID.                         The same.
//	h is stopped, and its log has the ID of that member or object.       The same.
//	h has any other data.                                                It may be another cluster's only copy.
//	h is empty, and as many hosts are out of reach as have data.         Its cluster may be the one out of reach.
func BelongsHere(s *engine.State, h *cluster.Host) plan.Decision {
	switch {
	case s.IsStale(h):
		return engine.Go()
	case s.IsForeign(h) && !isWipedController(s, h):
		return engine.Refuse(plan.RefusedSplit,
			"it has another cluster's data, and nothing shows that it is a wiped controller of this one").
			Remedy("correct the inventory or, if its data is worth nothing, stop it there and move that away by hand")
	case s.IsForeign(h) || s.HasData(h) || s.MemberOn(h) != nil:
		return engine.Go()
	}
	unknown := slices.DeleteFunc(s.Controllers(), func(other *cluster.Host) bool { return view.WasRead(other) || s.MemberOn(other) != nil })
	if len(unknown) < len(s.DataHosts) {
		return engine.Go()
	}
	return engine.Refuse(plan.RefusedUnseen, "the cluster that it belongs to may be on %s, and not on %s",
		view.HostList(unknown), view.HostList(s.DataHosts)).
		Remedy("let muster reach the listed hosts, or take those that are gone out of the inventory")
}

// isWipedController reports whether a host with another cluster's data was a controller of this cluster before.
// etcd derives a new cluster's IDs from its first member's address, so a wiped controller often has its old IDs again.
func isWipedController(s *engine.State, h *cluster.Host) bool {
	var livedThere []cluster.MemberID
	if m := s.MemberOn(h); m != nil {
		livedThere = append(livedThere, m.ID)
	}
	for _, o := range s.Objects() {
		there := slices.ContainsFunc(view.AddressesOf(h), func(address string) bool { return view.SameAddress(o.PeerAddress, address) })
		if there && s.Member(o.MemberID) == nil {
			livedThere = append(livedThere, o.MemberID)
		}
	}
	switch {
	case view.Answers(h):
		return len(livedThere) > 0 || view.ClusterIDOf(h) == s.Identity.ClusterID || h.Etcd.CA != "" && s.SharesCA(h)
	case view.OwnID(h) != 0:
		return slices.Contains(livedThere, view.OwnID(h))
	}
	return len(livedThere) > 0
}

// HasNoOtherPeers refuses a host that may be a member of another cluster with several members.
func HasNoOtherPeers(s *engine.State, h *cluster.Host) plan.Decision {
	hasOtherPeers := len(h.Etcd.Members) > 1 && !s.FollowsOurMembers(h)
	if s.IsForeign(h) && !s.IsStale(h) && (hasOtherPeers || h.Etcd.Running && !view.Answers(h)) {
		return engine.Refuse(plan.RefusedSplit, "it may be a member of another cluster with more hosts").
			Remedy("correct the inventory, or take it out of that cluster first")
	}
	return engine.Go()
}

// HasOtherControlPlane reports whether the host runs a control plane of another distribution than the cluster's.
func HasOtherControlPlane(s *engine.State, h *cluster.Host) bool {
	return h.Unaudited != "" || h.Distribution != s.Distribution.Name && h.Distribution != cluster.NoDistribution
}
