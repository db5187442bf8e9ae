package etcd

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const MemberGhost plan.Code = "member-ghost"

func init() {
	part.AddChecks(engine.Check{
		Code:     MemberGhost,
		Severity: plan.Critical,
		Rank:     90,
		Summary:  "a voter's host is gone",
		Meaning: "The host was reset or rebuilt, or cannot be found, and no peer is connected to the member. It still counts " +
			"toward the size of the quorum. `reset: true` in k0sctl leaves such a member behind.",
		Cure: "Make sure that the host is not coming back, then remove the member by its ID. " +
			"On k0s, replace-member does that and has a listed host take its place.",
		Play: plan.RemoveMember,
		Find: findGhosts,
	})
}

func findGhosts(r *engine.Report) {
	for _, f := range reportPresence(r, MemberGhost) {
		m := r.Member(f.MemberID)
		if m.Host != nil && m.Host.Failure != nil || m.Host == nil && unmatchedHostUnread(r.State) {
			// People paste the command that is offered, and this host may only be unreachable for muster.
			f.Remedy = "Bring its host back if you can: muster could not read it."
			f.OnlyIf = "it is gone for good"
		}
	}
}

// describeGone says what shows that an unhealthy voter, for which no host has data, is gone. It is empty if nothing does.
func describeGone(s *engine.State, m *view.Member) string {
	mayBeIt := func(h *cluster.Host) bool { return s.PossibleMember(h) == m }
	switch {
	case s.LostData(m) && s.FollowsOurMembers(m.Host):
		return fmt.Sprintf("still a voter, but %s runs it on other data", m.Host.ID)
	case s.LostData(m):
		return fmt.Sprintf("still a voter, but %s no longer has its data, and no peer is connected to it", m.Host.ID)
	case s.AwaitsMount(m.Host) || refusedLogin(s, m) || slices.ContainsFunc(s.DataHosts, mayBeIt):
		return ""
	}
	return fmt.Sprintf("still a voter, but its host cannot be found, and no peer is connected to it at %s", m.PeerURL())
}

// refusedLogin reports whether the member's host, or one that may be it, answered but could not be read. A host that refuses
// a key or a login is not dead.
func refusedLogin(s *engine.State, m *view.Member) bool {
	absent := []cluster.Cause{cluster.CauseDNS, cluster.CauseRoute, cluster.CauseRefused, cluster.CauseTimeout}
	return slices.ContainsFunc(s.Controllers(), func(h *cluster.Host) bool {
		candidate := h == m.Host || m.Host == nil && s.MemberOn(h) == nil
		return candidate && h.Failure != nil && (h.Hostname != "" || !slices.Contains(absent, h.Failure.Cause))
	})
}
