package join

import (
	"slices"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// actionInvalidateToken invalidates the join token, whether or not the join has worked.
const actionInvalidateToken plan.Action = "invalidate-token"

func init() {
	addJoinRule(actionInvalidateToken, engine.Rule{
		Judge: judgeInvalidateToken,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.InvalidateToken{K0s: op.K0sOn(s.Host(step.Host)), Hostname: step.Join.Hostname}
		},
		Pending: pendingInvalidateToken,
		Effect:  engine.Says("the token is no longer valid"),
	})
}

func judgeInvalidateToken(s *engine.State, step plan.Step) plan.Decision {
	if pendingInvalidateToken(s, step) == "" {
		return engine.Done("there is no valid token")
	}
	return mayCallAPI(s, step)
}

func pendingInvalidateToken(s *engine.State, step plan.Step) string {
	if slices.Contains(s.Host(step.Host).K0s.Tokens, step.Join.Hostname) {
		return "the token is still valid, until it expires by itself"
	}
	return ""
}
