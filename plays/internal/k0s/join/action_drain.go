package join

import (
	"cmp"
	"strings"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

func init() {
	drain := etcd.DrainRule(judgeDrain, drainOp)
	drain.Impact.Pods = "its pods are evicted; those with an emptyDir on disk stay, unless the Node is replaced"
	addJoinRule(etcd.ActionDrain, drain)
	addJoinRule(etcd.ActionUncordon, etcd.UncordonRule(judgeUncordon, controller.KubectlOf))
}

func drainOp(s *engine.State, step plan.Step) op.Op {
	return op.Drain{
		Kubectl: controller.KubectlOf(s.Host(step.Host)), Node: step.Resource.Name, Seconds: step.Join.DrainSeconds,
		KeepsData: keepsNode(s, step.Join, step.Resource.Name),
	}
}

// keepsNode reports whether the host comes back as that Node, with its pods. On MKE 4, mkectl resets the host.
func keepsNode(s *engine.State, join *plan.Join, node string) bool {
	return !s.Obs.MKE4 && strings.EqualFold(node, cmp.Or(s.Host(join.Host).K0s.NodeName, join.Hostname))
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
