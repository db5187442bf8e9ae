package etcd

import (
	"cmp"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionCheckJoin checks the disk and the network, before anything changes.
const ActionCheckJoin plan.Action = "check-join"

// JoinKinds are the kinds of step that have a [plan.Join].
var JoinKinds = []plan.StepKind{plan.RejoinStep, plan.AddStep}

// RefusingJoin puts "refusing to add HOST: " or "refusing to rejoin HOST: " before a refusal's message.
func RefusingJoin(step plan.Step, d plan.Decision) plan.Decision {
	if step.Join.New {
		return d.Refusing("add %s", step.Join.Host)
	}
	return d.Refusing("rejoin %s", step.Join.Host)
}

// RefuseUnread refuses a host that could not be read.
// A changed host key has a remedy of its own, since muster never accepts a new key by itself.
func RefuseUnread(h *cluster.Host) plan.Decision {
	d := engine.Refuse(plan.RefusedUnseen, "it could not be read%s", view.WhyUnread(h)).Remedy("let muster reach that host").MayClear()
	if h != nil && h.Failure.Cause == cluster.CauseHostKeyChanged {
		return d.Remedy("if it was rebuilt, confirm its new key by another way, and remove the old one with `ssh-keygen -R`")
	}
	return d
}

// PeersAreWell refuses a join unless every other member is healthy. etcd checks the same before it adds a member.
func PeersAreWell(s *engine.State, h *cluster.Host, step plan.Step) plan.Decision {
	oneIsOut := len(s.Members) < len(step.Before.Members)+step.Before.NewMembers
	switch {
	case !s.Confirmed:
		return engine.Refuse(plan.RefusedQuorum, "no peer is healthy").Remedy(engine.RestoreQuorum).MayClear()
	case s.PeerThat(h, func(m *view.Member) bool { return !m.Learner }) == nil:
		return engine.Refuse(plan.RefusedLastMember, "it is the only controller").Remedy("join another controller first")
	case s.PossibleMember(h) != nil:
		return engine.Refuse(plan.RefusedLiveMember, "it may have the data of the member %s", s.PossibleMember(h)).
			Remedy(engine.SeeAudit).MayClear()
	case oneIsOut && s.MemberOn(h) != nil:
		return engine.Refuse(plan.RefusedQuorum, "%s was taken out before it, and has not come back", whoIsOut(s)).
			Remedy("bring that one back first").MayClear()
	}
	if m := s.PeerThat(h, func(m *view.Member) bool { return m.Learner || !m.Started() }); m != nil {
		return engine.Refuse(plan.RefusedJoinBlocked, "%s has not finished joining", m).Remedy("wait for it, or remove it first").MayClear()
	}
	if m := s.PeerThat(h, func(m *view.Member) bool { return !m.IsHealthy() }); m != nil {
		return engine.Refuse(plan.RefusedQuorum, "%s is not healthy", m).Remedy("%s", QuorumRemedy(s, s.IDOn(h))).MayClear()
	}
	return engine.Go()
}

func whoIsOut(s *engine.State) string {
	out := slices.DeleteFunc(s.Controllers(), func(h *cluster.Host) bool { return s.MemberOn(h) != nil })
	return cmp.Or(view.HostList(out), "a host that is no longer listed")
}

// Newcomer returns the member on the joining host that has been added since the plan was made, or nil.
func Newcomer(s *engine.State, step plan.Step) *view.Member {
	m := s.MemberAt(step.Join.Host)
	if m == nil || m.ID == step.MemberID || slices.Contains(step.Before.IDs(), m.ID) {
		return nil
	}
	return m
}

// PeerRoutes lists the connections between the host's etcd and each other member, in both directions.
// own is the peer URL at which the host will listen.
func PeerRoutes(s *engine.State, h *cluster.Host, own string) (routes []op.Route) {
	for _, m := range s.Members {
		if m.Host != nil && m.Host != h {
			routes = append(routes,
				op.Route{From: h.ID, URL: m.PeerURL(), Listening: true},
				op.Route{From: m.Host.ID, URL: own, Listening: view.Answers(h)})
		}
	}
	return routes
}

// ProjectNewMember adds a member to every list. It makes an ID up, since no plan can know the real one.
func ProjectNewMember(s *engine.State, step plan.Step, m cluster.Member) cluster.Member {
	m.ID = 1
	for s.Member(m.ID) != nil || slices.Contains(step.Before.Departed, m.ID) {
		m.ID++
	}
	for _, peer := range s.DataHosts {
		peer.Etcd.Members = append(slices.Clone(peer.Etcd.Members), m)
	}
	return m
}
