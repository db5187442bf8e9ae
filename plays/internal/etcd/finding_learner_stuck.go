package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const LearnerStuck plan.Code = "learner-stuck"

func init() {
	part.AddChecks(engine.Check{
		Code:     LearnerStuck,
		Severity: plan.Warning,
		Rank:     190,
		Summary:  "a learner is stuck and has not become a voter",
		Meaning: "Between two observations, it never started, did not advance, or had caught up and was not promoted. etcd allows " +
			"one learner, so it blocks further joins.",
		Cure: "Remove the learner, then join its host again.",
		Play: plan.RemoveLearner,
		Find: func(r *engine.Report) { reportPresence(r, LearnerStuck) },

		BlocksUpgrade: true,
	})
}

// describeStuck says how a learner that has not advanced is stuck.
// It is empty if muster cannot read the learner's progress, and nothing else shows a fault.
func describeStuck(s *engine.State, m *view.Member) string {
	switch p := s.Progress(m); {
	case !p.Started:
		return fmt.Sprintf("added as a learner at %s and never started", m.PeerURL())
	case p.CaughtUp:
		return "the learner has caught up and is not being promoted"
	case p.AppliedIndex > 0 || m.Health == cluster.Unhealthy && !m.Connected:
		return "the learner has started but is not advancing"
	}
	return ""
}
