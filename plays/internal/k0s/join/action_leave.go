package join

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// A join begins with the actions of a removal. Here they also ask whether the host could come back.
func init() {
	guarded := leave.Removal
	guarded.Guard = mayRemoveForJoin
	for action, rule := range guarded.Rules() {
		Part.AddRule(action, rule.AlsoNeeding(needsOfJoin), etcd.JoinKinds...)
	}
	Part.AddRule(etcd.ActionDeleteObject, objects.DeleteRule(mayCallAPI, cluster.KindNode).AlsoNeeding(needsOfJoin), etcd.JoinKinds...)

	stop := leave.Unit.StopRule(judgeStopForJoin, workOfJoin).AlsoNeeding(etcd.HostMayBeUnlisted).AlsoNeeding(needsOfJoin)
	Part.AddRule(etcd.ActionStop, stop, plan.RejoinStep)
	// A host that is being added serves nothing yet.
	stop.Impact = engine.Impact{}
	Part.AddRule(etcd.ActionStop, stop, plan.AddStep)
}

func mayRemoveForJoin(s *engine.State, step plan.Step, m *view.Member) plan.Decision {
	if d := leave.Removal.Guard(s, step, m); !d.Goes() {
		return d
	}
	if m.ID != step.Join.Replaces && (m.Host == nil || m.Host.ID != step.Join.Host) {
		return engine.Refuse(plan.RefusedDrift, "refusing to remove %s: it is not seen to live on %s", m, step.Join.Host).
			Remedy(engine.Replan).MayClear()
	}
	return mayJoin(s, step)
}

// workOfJoin is empty on MKE 4, where mkectl brings the host back.
func workOfJoin(s *engine.State, step plan.Step) cluster.Work {
	switch {
	case step.Join.Recovering:
		return cluster.Recovery
	case s.Obs.MKE4:
		return ""
	}
	return cluster.Join
}

func judgeStopForJoin(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch d := leave.RunsWithoutMember(s, step); {
	case !onJoiningHost(step):
		return engine.Malformed("refusing to stop k0s on %s, which is not the host that joins", step.Host)
	case view.WasRead(h) && s.Confirmed && isImpostor(s, h) && s.MemberOn(h).ID == step.MemberID:
		// This host does not count as a healthy voter, so its stop is safe if the removal is.
		return etcd.MayRemove(s, s.MemberOn(h))
	case !d.Goes():
		return d
	case step.When == "" && hasValidToken(s, step):
		return engine.Skip("%s is joining", h.ID)
	}
	return leave.CanBeStopped(s, h, hostCanJoin(s, h, step).Goes())
}

// isImpostor reports whether h runs under a member's ID and this cluster's CA, with data that is known to come from another
// bootstrap.
func isImpostor(s *engine.State, h *cluster.Host) bool {
	m := s.MemberOn(h)
	return m != nil && s.IsForeign(h) && s.SharesCA(h) && h.Etcd.Status.MemberID == m.ID
}
