package join

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func onJoiningHost(step plan.Step) bool { return step.Join.Host == step.Host }

func needsOfJoin(step plan.Step, needs *op.Needs) {
	needs.Hosts = append(needs.Hosts, step.Join.Host)
	needs.Validate = append(needs.Validate, step.Join.Host)
	needs.Paths = true
	if step.Join.From != "" {
		needs.Lock = append(needs.Lock, step.Join.Host)
	}
}

// addJoinRule adds an action that only a join has.
// Its rule may then rely on the step's host having been read, and on its other hosts being listed.
func addJoinRule(action plan.Action, rule engine.Rule) {
	rule = rule.Behind(func(s *engine.State, step plan.Step) plan.Decision {
		switch {
		case !onJoiningHost(step) && step.Host != step.Helper:
			return engine.Malformed("refusing to %s in this play", engine.Describe(step))
		case !hostsAreListed(s, step):
			return engine.Refuse(plan.RefusedUnseen, "refusing to %s: %s could not be read", engine.Describe(step), step.Host).
				Remedy("let muster reach that host").MayClear()
		}
		return engine.Go()
	})
	pending := rule.Pending
	if pending == nil {
		pending = engine.Says("")
		rule.Unobservable = func(plan.Step) bool { return true }
	}
	rule.Pending = func(s *engine.State, step plan.Step) string {
		if !hostsAreListed(s, step) {
			return fmt.Sprintf("%s cannot be read", step.Host)
		}
		return pending(s, step)
	}
	rule.Moot = func(s *engine.State, step plan.Step) string {
		if step.When != "" && step.Join.Recovering && s.Identity.ClusterID != step.Before.ClusterID {
			return "the new cluster does not run, so there is nothing to clean up"
		}
		return ""
	}
	Part.AddRule(action, rule.AlsoNeeding(needsOfJoin), etcd.JoinKinds...)
}

func hostsAreListed(s *engine.State, step plan.Step) bool {
	return view.WasRead(s.Host(step.Host)) && s.Host(step.Helper) != nil && s.Host(step.Join.Host) != nil &&
		(step.Join.From == "" || s.Host(step.Join.From) != nil)
}

// hasValidToken reports whether a valid join token exists for the host. If so, a rejoin has reached the join and has not given
// up.
func hasValidToken(s *engine.State, step plan.Step) bool {
	made := func(sponsor *cluster.Host) bool { return slices.Contains(sponsor.K0s.Tokens, step.Join.Hostname) }
	return slices.ContainsFunc(s.DataHosts, made)
}

func joinUnderWay(s *engine.State, step plan.Step) bool {
	return s.Host(step.Join.Host).Service.Active && hasValidToken(s, step)
}

// pastPreparing reports whether the host is joining or has joined, so that the steps which prepare the join are done.
func pastPreparing(s *engine.State, step plan.Step) bool {
	return etcd.Newcomer(s, step) != nil || joinUnderWay(s, step)
}

// mayCallAPI is [etcd.MayCallAPI] for a plan in which several hosts rejoin.
// The first host's helper may be the second host, and may be joining when a resume judges the first host's steps again.
func mayCallAPI(s *engine.State, step plan.Step) plan.Decision {
	departed := step.Before.Departed
	laterHostWent := slices.Index(departed, step.MemberID) < len(departed)-1
	if laterHostWent && etcd.Newcomer(s, step) != nil && !s.MemberAt(step.Host).IsHealthy() {
		return etcd.HelperTakenOut(step)
	}
	return etcd.MayCallAPI(s, step)
}

// mayTouchStopped permits a step only if neither k0s nor etcd runs on the host, and a quorum confirms that it has no member.
func mayTouchStopped(s *engine.State, step plan.Step) plan.Decision {
	what := engine.Describe(step)
	switch h := s.Host(step.Host); {
	case !s.Confirmed:
		return engine.Refuse(plan.RefusedQuorum, "refusing to %s: no quorum confirms that %s has no member", what, h.ID).
			Remedy(engine.RestoreQuorum).MayClear()
	case s.MemberOn(h) != nil || joinUnderWay(s, step):
		return engine.Skip("%s has a member, or is joining", h.ID)
	case s.PossibleMember(h) != nil:
		return engine.Refuse(plan.RefusedLiveMember, "refusing to %s: %s may have the data of the member %s",
			what, view.NameOf(h), s.PossibleMember(h)).Remedy(engine.SeeAudit).MayClear()
	case !etcd.DataIsMounted(s, h).Goes():
		return etcd.RefusingJoin(step, etcd.DataIsMounted(s, h))
	case !hostCanJoin(s, h, step).Goes():
		return etcd.RefusingJoin(step, hostCanJoin(s, h, step))
	case h.Service.Active || h.Etcd.Running:
		return engine.Refuse(plan.RefusedLiveMember, "refusing to %s: k0s or its etcd runs on %s", what, h.ID).
			Remedy("stop it, then apply again").MayClear()
	case h.K0s.TokenFile == "":
		return engine.Refuse(plan.RefusedNextStart, "refusing to %s: the service on %s has no token file, and would found a new cluster",
			what, h.ID).Remedy(engine.Replan)
	}
	return engine.Go()
}
