// Package learner is rejoin, recover and restore where muster itself makes a host a member: on kubeadm and on plain etcd.
// It needs no API server and no token. The host joins as a learner, which has no vote until it has all the data.
package learner

import (
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// A Joiner is one distribution's way to have a host join as a learner. Every field is required.
type Joiner struct {
	Unit etcd.Unit
	// Guard runs before each step, up to the addition of the learner.
	Guard engine.Guard
	// SetUp says what a person does for a host that has no settings for etcd.
	SetUp string
	// Starting says what is missing of a start whose member is healthy. A start takes StartTakes.
	Starting   func(*cluster.Host) string
	StartTakes time.Duration
	// ReadSecret returns nil for a host without an API server.
	ReadSecret func(*cluster.Host) op.Argv
}

// AddTo adds rejoin, with the actions of a join.
func (j *Joiner) AddTo(part *engine.Part) {
	part.AddPlay(plan.Rejoin, j.planRejoin)
	part.AddChecks(etcd.FoundingCheck, etcd.UnfinishedCheck(func(_ *engine.State, h *cluster.Host) plan.Request {
		return plan.Request{Play: plan.Rejoin, Host: h.ID}
	}))
	for action, rule := range j.removal().Rules() {
		part.AddRule(action, rule.AlsoNeeding(needsOfJoin), plan.RejoinStep)
	}
	j.AddRule(part, etcd.ActionCheckJoin, j.checkJoinRule())
	j.AddRule(part, etcd.ActionStop, j.stopRule())
	j.AddRule(part, actionForbidFounding, forbidFoundingRule(j.mayChangeStopped))
	j.AddRule(part, etcd.ActionSetAside, j.setAsideRule())
	j.AddRule(part, actionAddLearner, j.addLearnerRule())
	addRule(part, actionSetInitialCluster, setInitialClusterRule())
	addRule(part, actionStartLearner, j.startLearnerRule())
	addRule(part, actionPromoteLearner, j.promoteRule())
	addRule(part, actionVerifyMembers, j.verifyRule())
}

// AddRule adds an action that comes before the addition of the learner. A resume finds it done once the learner is there.
func (j *Joiner) AddRule(part *engine.Part, action plan.Action, rule engine.Rule) {
	addRule(part, action, rule.Behind(func(s *engine.State, step plan.Step) plan.Decision {
		if etcd.Newcomer(s, step) != nil {
			return engine.Done("%s is joining, or is back", step.Join.Host)
		}
		return engine.Go()
	}))
}

// addRule adds an action of a join.
// Its rule may rely on both hosts of the step being listed, and on the joining host having been read.
func addRule(part *engine.Part, action plan.Action, rule engine.Rule) {
	rule = rule.Behind(func(s *engine.State, step plan.Step) plan.Decision {
		onHelper := action == actionAddLearner || action == actionPromoteLearner
		switch h := s.Host(step.Join.Host); {
		case s.Host(step.Helper) == nil || onHelper && step.Host != step.Helper || !onHelper && step.Host != step.Join.Host:
			return engine.Malformed("refusing to %s on %s", engine.Describe(step), step.Host)
		case !view.WasRead(h):
			return etcd.RefusingJoin(step, etcd.RefuseUnread(h))
		}
		return engine.Go()
	})
	if pending := rule.Pending; pending != nil {
		rule.Pending = func(s *engine.State, step plan.Step) string {
			if !view.WasRead(s.Host(step.Join.Host)) {
				return string(step.Join.Host) + " cannot be read"
			}
			return pending(s, step)
		}
	}
	part.AddRule(action, rule.AlsoNeeding(needsOfJoin), etcd.JoinKinds...)
}

func needsOfJoin(step plan.Step, needs *op.Needs) {
	needs.Hosts = append(needs.Hosts, step.Join.Host)
	needs.Paths = true
	needs.Readiness = true
}
