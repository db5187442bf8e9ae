package etcd

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// presence returns the code and the message of the finding for a member that is missing. The code is empty if the member is
// there, if it is still joining, or if that is unknown. earlier is the progress of the joining members at an earlier
// observation.
func presence(s *engine.State, m *view.Member, earlier []cluster.Progress) (plan.Code, string) {
	switch {
	case m.IsHealthy(), s.Joining(m, earlier):
		return "", ""
	case m.Learner && describeStuck(s, m) != "":
		return LearnerStuck, describeStuck(s, m)
	case !m.Started():
		return MemberUnstarted, fmt.Sprintf("added as a voter at %s and never started", m.PeerURL())
	case m.Host == nil && m.Connected && !unmatchedHostUnread(s):
		return codeMemberNotInInventory,
			fmt.Sprintf("its peers are connected to it at %s, but no host of the inventory is there", m.PeerURL())
	case m.Learner || m.Health != cluster.Unhealthy:
		return "", ""
	case !s.HasData(m.Host) && describeGone(s, m) != "":
		return MemberGhost, describeGone(s, m)
	case s.HasData(m.Host) && describeUnhealthy(s, m.Host) != "":
		return plan.MemberDown, describeUnhealthy(s, m.Host)
	}
	return "", ""
}

// reportPresence reports each member for which [presence] returns the code.
func reportPresence(r *engine.Report, code plan.Code) (found []*engine.Found) {
	for _, m := range r.Members {
		if is, message := presence(r.State, m, r.Obs.Earlier); is == code {
			found = append(found, r.AboutMember(m, "%s", message))
		}
	}
	return found
}

// unmatchedHostUnread reports whether a host that muster could not read may be
// the home of a member with no known host.
func unmatchedHostUnread(s *engine.State) bool {
	return slices.ContainsFunc(s.Controllers(), func(h *cluster.Host) bool { return h.Failure != nil && s.MemberOn(h) == nil })
}
