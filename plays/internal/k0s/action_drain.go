package k0s

import (
	"time"

	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

// ActionDrain moves the pods away from a controller that is also a worker.
const ActionDrain spec.Action = "drain-node"

func init() {
	addRejoinRule(ActionDrain, engine.Rule{
		Judge: judgeDrain,
		Op: func(s *engine.State, step spec.Step) op.Op {
			return op.Drain{Kubectl: kubectlOn(s, step), Node: step.Resource.Name, Seconds: step.Return.DrainSeconds}
		},
		Effect: func(_ *engine.State, step spec.Step) string { return step.Resource.String() + " has no pods to move" },
		Impact: engine.Impact{
			Takes: time.Minute, Guessed: true, Pods: engine.PodsAreEvicted,
			WayBack: "muster lifts its cordon by itself, and the pods stay where they have moved",
		},
	})
}

func judgeDrain(s *engine.State, step spec.Step) engine.Decision {
	if pastPreparing(s, step) {
		return engine.Done("the host is joining, or is back")
	}
	if h := s.Host(step.Return.Host); h.Service.Init != "" && !h.Service.Active {
		return engine.Skip("k0s is stopped on %s, so there is no kubelet to hand its pods over", h.ID)
	}
	if d := mayRejoin(s, step); !d.Goes() {
		return d
	}
	return mayTouchNode(s, step)
}

func mayTouchNode(s *engine.State, step spec.Step) engine.Decision {
	if !view.ValidName(step.Resource.Name) {
		return engine.Skip("%q names no Node", step.Resource.Name)
	}
	return mayCallAPI(s, step)
}
