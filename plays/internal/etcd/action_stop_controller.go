package etcd

import (
	"time"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionStopController stops the control plane of a healthy voter, for the operator's program.
const ActionStopController plan.Action = "stop-controller"

func (r Rolling) stopRule() engine.Rule {
	return engine.Rule{
		Judge: r.judgeStop,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.StopForProgram{
				Service: r.ServiceOp(h), Pods: r.Pods(h), Record: newRecord(step), Kept: r.keptFor(h, step), Version: h.K0s.Version,
			}
		},
		Pending: r.pendingStop,
		// The member is left as it is. A cluster of one would otherwise have no members for the steps that follow.
		Project: func(s *engine.State, step plan.Step) {
			h := s.Host(step.Host)
			projectRecord(h, step, "")
			setActive(h, false)
		},
		Effect: engine.Says("the control plane is stopped there"),
		Impact: engine.Impact{
			Takes: 5 * time.Second, Guessed: true, Stops: true,
			Pods: "the kubelet stops, and Kubernetes moves any pods that are left after five minutes",
		},
	}
}

func (r Rolling) judgeStop(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case !step.Rolling.WhileDown:
		return engine.Malformed("refusing to %s in this play", engine.Describe(step))
	case programDone(h, step):
		return engine.Done("the program has succeeded for this host")
	case r.pendingStop(s, step) == "":
		return engine.Done("an earlier run has stopped it")
	case r.stoppedByPlan(h, step):
		// An earlier run has stopped the kubelet, and was killed before it had ended the pods.
		return mayStayDown(s, step)
	}
	return r.MayGoDown(s, step)
}

func (r Rolling) pendingStop(s *engine.State, step plan.Step) string {
	switch h := s.Host(step.Host); {
	case !view.WasRead(h):
		return string(step.Host) + " cannot be read"
	case !r.stoppedByPlan(h, step):
		return r.ServiceOp(h).Name + " is still active"
	case h.Etcd.Running:
		return "etcd still runs"
	case h.K0s.Kine.Running && !s.IsProjected():
		return "kine still runs"
	}
	return ""
}
