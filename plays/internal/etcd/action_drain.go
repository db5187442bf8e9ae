package etcd

import (
	"cmp"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const (
	// ActionDrain moves the pods away from a controller that is also a worker.
	ActionDrain plan.Action = "drain-node"
	// ActionUncordon lifts the cordon that the drain has left.
	ActionUncordon plan.Action = "uncordon-node"
)

// DrainSeconds returns the time limit for draining one Node.
func DrainSeconds(request plan.Request) int {
	return int(cmp.Or(request.DrainTimeout, 5*time.Minute).Seconds())
}

// DrainReason is the Reason of every step that drains one Node.
const DrainReason = "move its pods away, within their disruption budgets"

// DrainRule is the rule of a step that drains its Node.
func DrainRule(judge engine.Guard, drain func(*engine.State, plan.Step) op.Op) engine.Rule {
	return engine.Rule{
		Judge:  judge,
		Op:     drain,
		Effect: func(_ *engine.State, step plan.Step) string { return step.Resource.String() + " has no pods to move" },
		Impact: engine.Impact{
			Takes: time.Minute, Guessed: true,
			WayBack: "muster lifts its cordon by itself, and the pods stay where they have moved",
		},
	}
}

// UncordonRule is the counterpart of [DrainRule].
func UncordonRule(judge engine.Guard, kubectl func(*cluster.Host) op.Kubectl) engine.Rule {
	return engine.Rule{
		Judge: judge,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.Uncordon{Kubectl: kubectl(s.Host(step.Host)), Node: step.Resource.Name}
		},
		Effect: func(_ *engine.State, step plan.Step) string {
			return step.Resource.String() + " has no cordon of muster's"
		},
	}
}

// drainRule uses the kubectl of the host that is drained, and so does uncordonRule.
// Any other host may be down when a resume judges these steps again.
func (r Rolling) drainRule() engine.Rule {
	judge := func(s *engine.State, step plan.Step) plan.Decision {
		h := s.Host(step.Host)
		if r.wasTakenDown(h, step) || r.stoppedByPlan(h, step) {
			return engine.Done("it has been taken down since the plan was made")
		}
		return r.MayGoDown(s, step)
	}
	rule := DrainRule(judge, func(s *engine.State, step plan.Step) op.Op {
		return op.Drain{Kubectl: r.Kubectl(s.Host(step.Host)), Node: step.Resource.Name, Seconds: step.Rolling.DrainSeconds, KeepsData: true}
	})
	rule.Impact.Pods = "its pods are evicted; those with an emptyDir on disk stay, and go down with the host"
	return rule
}

func (r Rolling) uncordonRule() engine.Rule {
	return UncordonRule(func(s *engine.State, step plan.Step) plan.Decision {
		switch {
		case !view.WasRead(s.Host(step.Host)) || !r.isBack(s, step):
			return engine.OutOfReach("%s is not back, so its Node is left as it is", step.Host).MayClear()
		case !s.Confirmed && !hasNoMember(step):
			return engine.Done("the run has moved on to the next host")
		}
		return engine.Go()
	}, r.Kubectl)
}
