package join

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/leave"
)

// actionAbandonJoin stops k0s after a failed join, so that the same apply can try again.
const actionAbandonJoin plan.Action = "abandon-join"

func init() {
	rule := leave.Unit.StopRule(judgeAbandonJoin, workOfJoin)
	// The plan goes on from a join that has worked.
	rule.Project = nil
	addJoinRule(actionAbandonJoin, rule)
}

// judgeAbandonJoin leaves k0s running if quorum depends on its vote.
func judgeAbandonJoin(s *engine.State, step plan.Step) plan.Decision {
	if !s.Confirmed {
		return engine.Skip("there is no quorum, and only the vote of %s can bring it back; k0s is left running there", step.Host)
	}
	return judgeStopForJoin(s, step)
}
