package openshift

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func init() {
	part.AddRule(etcd.ActionSetAside, etcd.SetAsideRule(judgeSetAside, pathsToSetAside).Behind(inReplaceMember))
}

// judgeSetAside takes the data of the planned member and of no other. Whoever has
// removed that member, its data must go before etcd is deployed there again.
func judgeSetAside(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	if hasLeft(s, step) && view.WasRead(h) {
		itsOwn := view.OwnID(h) == step.MemberID || view.OwnID(h) == 0
		if itsOwn && s.RemovedWithData(h) && !h.Etcd.Running {
			return engine.Go()
		}
		return engine.Done("the old member's data is out of the way")
	}
	m := s.Member(step.MemberID)
	if m == nil || m.Host == nil || m.Host != h {
		return engine.Refuse(plan.RefusedUnseen, "refusing to move data on %s: it is not the member's host", step.Host).
			Remedy("let muster reach that host, or make a new plan").MayClear()
	}
	d := removal.Ahead(s, step, s.Helper(m.ID))
	if d.Goes() && len(pathsToSetAside(s, step)) == 0 {
		return engine.Done("there is nothing left to set aside")
	}
	return d
}

// pathsToSetAside begins with the manifest, so that the kubelet starts etcd no more.
func pathsToSetAside(s *engine.State, step plan.Step) []string {
	h := s.Host(step.Host)
	if h.Pod.Manifest == "" {
		return etcd.DataPaths(h)
	}
	return append([]string{h.Pod.Manifest}, etcd.DataPaths(h)...)
}
