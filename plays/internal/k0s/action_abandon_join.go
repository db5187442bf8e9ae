package k0s

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionAbandonJoin stops k0s after a failed join, so that the same apply can try again.
const ActionAbandonJoin plan.Action = "abandon-join"

func init() { addJoinRule(ActionAbandonJoin, stopRule(judgeAbandonJoin)) }

// judgeAbandonJoin leaves k0s running if quorum depends on its vote.
func judgeAbandonJoin(s *engine.State, step plan.Step) plan.Decision {
	if !s.Confirmed {
		return engine.Skip("there is no quorum, and only the vote of %s can bring it back; k0s is left running there", step.Host)
	}
	return judgeStop(s, step)
}
