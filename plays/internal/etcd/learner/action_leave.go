package learner

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// A rejoin begins with the actions of a removal. Here they also ask whether the host could come back.

func (j *Joiner) removal() etcd.Removal {
	return etcd.Removal{Guard: func(s *engine.State, step plan.Step, m *view.Member) plan.Decision {
		if m.Host == nil || m.Host.ID != step.Join.Host {
			return engine.Refuse(plan.RefusedDrift, "refusing to remove %s: it is not seen to live on %s", m, step.Join.Host).
				Remedy(engine.Replan).MayClear()
		}
		return j.mayJoin(s, step)
	}}
}

func (j *Joiner) checkJoinRule() engine.Rule {
	return engine.Rule{
		Judge: j.mayJoin,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.CheckRoom{
				Folders: []string{h.Etcd.DataDir}, DBSize: s.Host(step.Helper).Etcd.Status.DBSize, Uploads: true,
				Routes: etcd.PeerRoutes(s, h, h.Etcd.Settings.PeerURLs[0]),
			}
		},
		Effect:  engine.Says("there is room, and the connections get through"),
		Refusal: plan.RefusedJoinBlocked,
	}
}

func (j *Joiner) stopRule() engine.Rule {
	rule := j.Unit.StopRule(j.judgeStop, func(*engine.State, plan.Step) cluster.Work { return cluster.Join })
	rule.Pending = j.Unit.PendingFence
	return rule
}

// judgeStop allows for a member that has turned healthy since the plan was made.
func (j *Joiner) judgeStop(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	if etcd.IsFenced(h) {
		return engine.Done("%s is stopped there already", j.Unit.Program)
	}
	m := s.MemberOn(h)
	if m == nil || m.ID != step.MemberID {
		return engine.FirstRefusal(j.mayJoin(s, step), hasNoMember(s, step))
	}
	d := j.removal().Ahead(s, step, s.MemberAt(step.Helper))
	if d.Goes() && !m.Learner && etcd.StopCostsQuorum(s, m) {
		return engine.Refuse(plan.RefusedQuorum, "refusing to stop %s: the quorum now depends on its vote", m).Remedy(engine.Replan)
	}
	return d
}

func (j *Joiner) setAsideRule() engine.Rule {
	paths := func(s *engine.State, step plan.Step) []string { return etcd.DataPaths(s.Host(step.Host)) }
	rule := etcd.SetAsideRule(func(s *engine.State, step plan.Step) plan.Decision {
		if len(paths(s, step)) == 0 {
			return engine.Done("there is nothing left to set aside")
		}
		return engine.FirstRefusal(j.mayChangeStopped(s, step), hasNoMember(s, step), cannotFound(s, step))
	}, paths)
	rule.Project = func(s *engine.State, step plan.Step) {
		h := s.Host(step.Host)
		was := h.Etcd
		h.Etcd = etcd.WithoutData(was)
		h.Etcd.CA, h.Etcd.OtherCAs = was.CA, was.OtherCAs
		h.Vitals.Exit = cluster.Exit{}
	}
	return rule
}
