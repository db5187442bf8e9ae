package join

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// actionCheckPods comes before a host gives up its Node. A kubelet deletes the emptyDirs of the pods that it no longer has.
// A plan with --allow-data-loss lacks this step.
const actionCheckPods plan.Action = "check-pods"

const checkPodsReason = "see that no pod loses data with the old Node"

func init() {
	addJoinRule(actionCheckPods, checkPodsRule(func(s *engine.State, step plan.Step) plan.Decision {
		if pastPreparing(s, step) {
			return engine.Done("the host is joining, or is back")
		}
		return mayTouchNode(s, step)
	}))
	addRenameRule(actionCheckPods, checkPodsRule(func(s *engine.State, step plan.Step) plan.Decision {
		switch h := s.Host(step.Host); {
		case h.Service.Start != step.Start && h.Hostname == step.Rename.Hostname:
			return engine.Done("k0s has been started under the new name")
		case !s.APIAnswered():
			return engine.Refuse(plan.RefusedDataLoss, "refusing to rename %s: the pods of %s would lose their emptyDir data, and cannot be listed",
				h.ID, step.Resource).Remedy("keep the name with --hostname %s, or pass --allow-data-loss", step.Resource.Name).MayClear()
		}
		return engine.Go()
	}))
}

func checkPodsRule(judge engine.Guard) engine.Rule {
	return engine.Rule{
		Judge: judge,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.CheckPods{Kubectl: controller.KubectlOf(s.Host(step.Host)), Node: step.Resource.Name}
		},
		Effect:  engine.Says("no pod has data there"),
		Refusal: plan.RefusedDataLoss,
	}
}

// nodeInUse returns the Node that the host's pods are on. m is the host's member, or nil.
// The hostname may have changed since k0s started, and the member's name then shows the old one.
func nodeInUse(h *cluster.Host, m *view.Member) cluster.Resource {
	if m != nil && m.Started() && h.K0s.MemberName == "" && h.K0s.NodeName == "" {
		return cluster.Resource{Kind: cluster.KindNode, Name: m.ObjectName()}
	}
	return cluster.Resource{Kind: cluster.KindNode, Name: controller.NodeNameOf(h)}
}

// warnOfLostData tells the reviewer of a plan what its --allow-data-loss accepts.
func warnOfLostData(p *engine.Planner, node cluster.Resource) {
	p.Note("WARNING: the pods of %s lose their emptyDir data.", node)
}
