package join

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

func init() {
	addJoinRule(etcd.ActionDrain,
		etcd.DrainRule(judgeDrain, controller.KubectlOf, func(step plan.Step) int { return step.Join.DrainSeconds }))
	addJoinRule(etcd.ActionUncordon, etcd.UncordonRule(judgeUncordon, controller.KubectlOf))
}

func judgeDrain(s *engine.State, step plan.Step) plan.Decision {
	if pastPreparing(s, step) {
		return engine.Done("the host is joining, or is back")
	}
	if h := s.Host(step.Join.Host); h.Service.Init != "" && !h.Service.Active {
		return engine.Skip("k0s is stopped on %s, so there is no kubelet to hand its pods over", h.ID)
	}
	if d := mayJoin(s, step); !d.Goes() {
		return d
	}
	return mayTouchNode(s, step)
}

func judgeUncordon(s *engine.State, step plan.Step) plan.Decision {
	if !s.MemberAt(step.Join.Host).IsHealthy() {
		return engine.Skip("%s is not back, so its Node is left as it is", step.Join.Host)
	}
	return mayTouchNode(s, step)
}

func mayTouchNode(s *engine.State, step plan.Step) plan.Decision {
	if !view.ValidName(step.Resource.Name) {
		return engine.Skip("%q names no Node", step.Resource.Name)
	}
	return mayCallAPI(s, step)
}
