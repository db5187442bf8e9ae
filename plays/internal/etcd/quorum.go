package etcd

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// MayRemove refuses a removal that would cost quorum. No flag overrides it.
// The change commits under the old quorum, and the cluster then runs under the new one.
// So the healthy voters must be a majority both before and after.
//
//	Voters  Down  Target       Before  After
//	3       1     the dead     2 of 3  2 of 2  allowed
//	3       1     a healthy    2 of 3  1 of 2  refused: no majority would be left
//	2       1     the dead     1 of 2  1 of 1  refused: the change could not commit
//	4       1     a healthy    3 of 4  2 of 3  allowed, with no failure to spare
func MayRemove(s *engine.State, m *view.Member) plan.Decision {
	return RemovalKeepsQuorum(s, m).Refusing("remove %s", m)
}

// RemovalKeepsQuorum is [MayRemove] without "refusing to remove" before the message.
func RemovalKeepsQuorum(s *engine.State, m *view.Member) plan.Decision {
	before := s.Tally()
	after := before
	if !m.Learner {
		after = before.Removed(m.Health)
	}
	switch unmounted := unmountedHostOf(s, m); {
	case unmounted != nil:
		return DataIsMounted(s, unmounted)
	case after.Voters == 0:
		return engine.Refuse(plan.RefusedLastMember, "it is the only voter").Remedy("join another controller first")
	case !before.HasQuorum():
		return engine.Refuse(plan.RefusedQuorum, "the change needs %d of %s to commit, and no majority is seen to work together",
			before.Quorum(), view.Count(before.Voters, "voter")).Remedy("%s", QuorumRemedy(s, 0)).MayClear()
	case !after.HasQuorum():
		return engine.Refuse(plan.RefusedQuorum, "%s would remain, %d healthy, %d needed",
			view.Count(after.Voters, "voter"), after.Healthy, after.Quorum()).Remedy("%s", QuorumRemedy(s, m.ID)).MayClear()
	case s.CrossCheckFails() != "":
		return engine.Refuse(plan.RefusedUnseen, "%s", s.CrossCheckFails()).
			Remedy("try again once the membership has settled").MayClear()
	case contestedWithout(s, m):
		return engine.Refuse(plan.RefusedSplit, "afterwards nothing would show which hosts are the real cluster").
			Remedy(engine.CorrectInventory)
	}
	return engine.Go()
}

// unmountedHostOf also finds a host that could not be matched to the member, as when another cluster's host has the same address.
func unmountedHostOf(s *engine.State, m *view.Member) *cluster.Host {
	for _, h := range s.Controllers() {
		if s.AwaitsMount(h) && (h == m.Host || !s.HasData(m.Host) && m.At(view.AddressesOf(h)...)) {
			return h
		}
	}
	return nil
}

// contestedWithout reports whether muster could no longer tell this cluster from another one after the removal.
// It could then neither confirm the removal nor go on.
func contestedWithout(s *engine.State, m *view.Member) bool {
	if len(s.ForeignHosts) == 0 && len(s.Members) > 2 {
		return false
	}
	after := s.Scratch()
	ProjectRemoval(after, plan.Step{MemberID: m.ID})
	after = after.Recomputed()
	return after.Contested || after.Identity.ClusterID != s.Identity.ClusterID || after.Identity.CA != s.Identity.CA
}

// MayTakeDown refuses a restart or a reboot that would leave no healthy majority.
// With one or two voters that cannot be avoided, so only there may the operator accept the outage.
func MayTakeDown(s *engine.State, m *view.Member, allowOutage bool) plan.Decision {
	now := s.Tally()
	during := now.Stopped(m.Health)
	switch {
	case during.HasQuorum():
		return engine.Go()
	case now.Voters > 2 || now.Healthy < now.Voters:
		return engine.Refuse(plan.RefusedQuorum, "%d of %s would be healthy meanwhile, %d needed",
			during.Healthy, view.Count(during.Voters, "voter"), during.Quorum()).Remedy("%s", QuorumRemedy(s, m.ID)).MayClear()
	case !allowOutage:
		return engine.Refuse(plan.RefusedOutage, "with %s there is no quorum while it is down", view.Count(now.Voters, "voter")).
			Remedy(engine.AllowOutage)
	}
	return engine.Go()
}

// StopCostsQuorum reports whether the other healthy voters are too few for a quorum.
func StopCostsQuorum(s *engine.State, m *view.Member) bool {
	return !s.Tally().Stopped(m.Health).HasQuorum()
}

// quorumSurvivesWithout guards the stop of a member that does not answer muster.
// Such a member may still vote, over connections that are open.
// That must be the case if the cluster has quorum, and the healthy voters alone are too few for one.
func quorumSurvivesWithout(s *engine.State, h *cluster.Host) plan.Decision {
	if t := s.Tally(); s.Confirmed && !t.HasQuorum() && !h.Vitals.Process.Frozen {
		return engine.Refuse(plan.RefusedQuorum, "the cluster has quorum with only %s, so it may depend on this one's vote",
			view.Count(t.Healthy, "healthy voter")).Remedy("%s", QuorumRemedy(s, view.OwnID(h))).MayClear()
	}
	return engine.Go()
}

// quorumCanForm reports whether enough voters run for a restarted one to turn healthy. Otherwise no step may wait for that.
func quorumCanForm(s *engine.State) bool {
	able, needed := s.LockHosts()
	return s.Confirmed || needed <= len(slices.DeleteFunc(able, func(id cluster.HostID) bool {
		h := s.Host(id)
		return s.IsHung(h) || !h.Etcd.Running || isOddKey(s, h, cluster.EtcdCA)
	}))
}

// QuorumRemedy is the remedy of a refusal for lack of quorum. It says what to do about each unhealthy voter other than target.
func QuorumRemedy(s *engine.State, target cluster.MemberID) string {
	var advice []string
	for _, m := range s.Members {
		if m.ID == target || m.Learner || m.IsHealthy() {
			continue
		}
		if text := adviceOn(s, m); text != "" {
			advice = append(advice, text)
		}
	}
	if len(advice) == 0 {
		return "run `muster audit` to see what is missing"
	}
	return strings.Join(advice, " and ") + " first"
}

func adviceOn(s *engine.State, m *view.Member) string {
	code, _ := presence(s, m, s.Obs.Earlier)
	gone := code == MemberGhost || !m.Started()
	runs := s.HasData(m.Host) && m.Host.Etcd.Running
	switch {
	case s.AwaitsMount(m.Host):
		return fmt.Sprintf("mount %s on %s", s.Unmounted(m.Host).Point, m.Host.ID)
	case !s.Confirmed && (gone || runs):
		// Without quorum nothing can be removed, and those that run are not at fault.
		return ""
	case gone || runs && m.Host.Etcd.Linearizable:
		return "remove " + m.String()
	case runs && view.CannotBeAsked(m.Host):
		return "let muster ask the etcd of " + m.Name
	case runs:
		return fmt.Sprintf("reconnect %s to its peers", m.Name)
	case s.HasData(m.Host) && s.Has(plan.RestoreQuorum):
		return "start " + m.Name + " (restore-quorum)"
	case s.HasData(m.Host):
		return "start " + m.Name
	}
	return "let muster reach the host of " + m.Name
}
