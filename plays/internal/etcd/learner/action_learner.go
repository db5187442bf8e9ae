package learner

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

const (
	// actionAddLearner runs on the step's helper, and adds a learner for the host that joins.
	actionAddLearner plan.Action = "add-learner"
	// actionStartLearner enables and starts the service of that host.
	actionStartLearner plan.Action = "start-learner"
	// actionPromoteLearner runs on the helper, and makes the learner a voter.
	actionPromoteLearner plan.Action = "promote-learner"
)

func (j *Joiner) addLearnerRule() engine.Rule {
	return engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			d := engine.FirstRefusal(j.mayChangeStopped(s, step), hasNoMember(s, step), cannotFound(s, step), helperIsHealthy(s, step))
			if h := s.Host(step.Join.Host); d.Goes() && len(etcd.DataPaths(h)) > 0 {
				return engine.Refuse(plan.RefusedNextStart, "refusing to add a learner: %s still has its old data", h.ID).Remedy("apply again")
			}
			return d
		},
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.AddLearner{Etcd: op.EtcdOn(s.Host(step.Host)), PeerURLs: s.Host(step.Join.Host).Etcd.Settings.PeerURLs}
		},
		Pending: func(s *engine.State, step plan.Step) string {
			if !s.Confirmed || etcd.Newcomer(s, step) == nil {
				return "no quorum lists the learner"
			}
			return ""
		},
		Project: func(s *engine.State, step plan.Step) {
			etcd.ProjectNewMember(s, step, cluster.Member{PeerURLs: s.Host(step.Join.Host).Etcd.Settings.PeerURLs, Learner: true})
		},
		Effect: engine.Says("the cluster has a learner, and its quorum is as before"),
		Impact: engine.Impact{WayBack: "remove the learner with remove-learner"},
	}
}

// newMemberOf returns the member that the plan has added for the step's host.
// A host with other data would start as its old member, so somebody else has added that one.
func newMemberOf(s *engine.State, step plan.Step) (*view.Member, plan.Decision) {
	h, m := s.Host(step.Join.Host), etcd.Newcomer(s, step)
	switch {
	case !s.Confirmed:
		return nil, engine.Refuse(plan.RefusedQuorum, "refusing to %s: no member has quorum", engine.Describe(step)).
			Remedy(engine.RestoreQuorum).MayClear()
	case m == nil:
		return nil, engine.Refuse(plan.RefusedDrift, "refusing to %s: %s has no new member", engine.Describe(step), h.ID).
			Remedy("apply again").MayClear()
	case view.OwnID(h) != 0 && view.OwnID(h) != m.ID || s.IsForeign(h):
		return nil, engine.Refuse(plan.RefusedDrift, "refusing to %s: %s has other data than that of %s", engine.Describe(step), h.ID, m).
			Remedy(engine.Replan)
	}
	return m, engine.Go()
}

func (j *Joiner) startLearnerRule() engine.Rule {
	return engine.Rule{
		Judge: j.judgeStartLearner,
		Op: func(s *engine.State, step plan.Step) op.Op {
			// After a failed start, the kubelet waits up to five minutes before its next try. A restart ends that wait.
			if h := s.Host(step.Host); !view.ServiceOf(h).Active || !view.ServiceOf(h).Enabled || failedStart(s, step) != "" {
				return j.Unit.Resume(h)
			}
			return op.Wait{}
		},
		Pending: pendingLearner,
		Failed:  failedStart,
		Project: projectStartLearner,
		Effect:  engine.Says("the learner has caught up"),
		Within:  op.Startup,
		Impact:  engine.Impact{Takes: j.StartTakes},
	}
}

func (j *Joiner) judgeStartLearner(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	m, d := newMemberOf(s, step)
	switch {
	case !d.Goes():
		return d
	case pendingLearner(s, step) == "":
		return engine.Done("it has caught up")
	case view.OwnID(h) != m.ID && !knowsMembers(s, h):
		return engine.Refuse(plan.RefusedNextStart, "refusing to start %s: its initial-cluster is not the list of the members", h.ID).
			Remedy("apply again")
	}
	return j.couldStart(s, h).Refusing("start %s", h.ID)
}

func pendingLearner(s *engine.State, step plan.Step) string {
	h, m := s.Host(step.Join.Host), etcd.Newcomer(s, step)
	switch {
	case m == nil || !s.Confirmed:
		return "no quorum lists the learner"
	case !m.Started() || !view.Answers(h) || !view.ServiceOf(h).Enabled:
		return fmt.Sprintf("the learner %s has not started; etcd's log on %s says why", m.ID, h.ID)
	case m.Learner && !s.Progress(m).CaughtUp:
		return fmt.Sprintf("%s has not caught up", m)
	}
	return ""
}

// failedStart reports only a failure of etcd. An API server beside a learner is bound to exit, since a learner serves no clients.
func failedStart(s *engine.State, step plan.Step) string {
	if h := s.Host(step.Host); view.WasRead(h) && h.Vitals.Exit.Program == "etcd" {
		return s.FailedStart("", h.ID)
	}
	return ""
}

// projectNewcomer replaces the new member in every list.
func projectNewcomer(s *engine.State, step plan.Step, change func(*cluster.Member)) {
	m := etcd.Newcomer(s, step).Member
	change(&m)
	helper := s.Host(step.Helper)
	members := slices.Clone(helper.Etcd.Members)
	members[slices.IndexFunc(members, func(other cluster.Member) bool { return other.ID == m.ID })] = m
	for _, peer := range s.DataHosts {
		if len(peer.Etcd.Members) > 0 {
			peer.Etcd.Members = members
		}
	}
	h := s.Host(step.Join.Host)
	etcd.ProjectVoting(h, m.ID, helper)
	h.Etcd.HasData, h.Etcd.Linearizable = true, !m.Learner
}

func projectStartLearner(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	projectNewcomer(s, step, func(m *cluster.Member) { m.Name = view.NextName(h) })
	view.ServiceOf(h).Active, view.ServiceOf(h).Enabled = true, true
}

func (j *Joiner) promoteRule() engine.Rule {
	return engine.Rule{
		Judge: j.judgePromote,
		Op: func(s *engine.State, step plan.Step) op.Op {
			if m := etcd.Newcomer(s, step); m.Learner {
				return op.PromoteLearner{Etcd: op.EtcdOn(s.Host(step.Host)), ID: s.RealID(step, m)}
			}
			return op.Wait{}
		},
		Pending: j.pendingVoter,
		Project: func(s *engine.State, step plan.Step) {
			projectNewcomer(s, step, func(m *cluster.Member) { m.Learner = false })
			projectUp(s.Host(step.Join.Host))
		},
		Effect: engine.Says("a member with a new ID votes"),
		Within: op.Startup,
		Impact: engine.Impact{Takes: j.StartTakes},
	}
}

// projectUp clears the faults of the host's control plane, once its member serves.
func projectUp(h *cluster.Host) {
	h.Vitals.API, h.Vitals.Exit, h.Vitals.Deep = "", cluster.Exit{}, nil
	h.Vitals.Stopped, h.Unfinished = nil, nil
}

func (j *Joiner) judgePromote(s *engine.State, step plan.Step) plan.Decision {
	m, d := newMemberOf(s, step)
	switch {
	case !d.Goes():
		return d
	case j.pendingVoter(s, step) == "":
		return engine.Done("it votes already")
	case !m.Learner:
		return engine.Go()
	case pendingLearner(s, step) != "":
		// The quorum may need its vote at once, as it does from one voter to two.
		return engine.Refuse(plan.RefusedJoinBlocked, "refusing to promote %s: %s", m, pendingLearner(s, step)).Remedy("apply again").MayClear()
	}
	if peer := s.PeerThat(m.Host, func(peer *view.Member) bool { return !peer.IsHealthy() }); peer != nil {
		return engine.Refuse(plan.RefusedQuorum, "refusing to promote %s: %s is not healthy", m, peer).
			Remedy("%s", etcd.QuorumRemedy(s, m.ID)).MayClear()
	}
	return engine.FirstRefusal(helperIsHealthy(s, step), etcd.PeersWouldReconnect(s, m.Host).Refusing("promote %s", m))
}

// pendingVoter is empty once the new member votes and its control plane has started.
// In a recover or a restore it does not wait for the control plane, since getting the other voters back comes first.
func (j *Joiner) pendingVoter(s *engine.State, step plan.Step) string {
	switch m := etcd.Newcomer(s, step); {
	case !m.IsHealthy():
		return fmt.Sprintf("the new member on %s does not vote", step.Join.Host)
	case step.Join.Recovering:
		return ""
	default:
		return j.Starting(m.Host)
	}
}
