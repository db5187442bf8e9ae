package k0s

import (
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// ActionUncordon lifts the cordon that the drain has left.
const ActionUncordon spec.Action = "uncordon-node"

func init() {
	addRejoinRule(ActionUncordon, engine.Rule{
		Judge: judgeUncordon,
		Op: func(s *engine.State, step spec.Step) op.Op {
			return op.Uncordon{Kubectl: kubectlOn(s, step), Node: step.Resource.Name}
		},
		Effect: func(_ *engine.State, step spec.Step) string {
			return step.Resource.String() + " has no cordon of muster's"
		},
	})
}

func judgeUncordon(s *engine.State, step spec.Step) engine.Decision {
	if !s.MemberAt(step.Return.Host).IsHealthy() {
		return engine.Skip("%s is not back, so its Node is left as it is", step.Return.Host)
	}
	return mayTouchNode(s, step)
}
