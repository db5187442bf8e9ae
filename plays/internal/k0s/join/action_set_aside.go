package join

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
)

func init() {
	paths := func(s *engine.State, step plan.Step) []string { return pathsToSetAside(s, s.Host(step.Host)) }
	rule := etcd.SetAsideRule(judgeSetAside, paths)
	rule.Project = projectSetAside
	addJoinRule(etcd.ActionSetAside, rule)
}

// judgeSetAside never takes data from under an etcd that runs.
func judgeSetAside(s *engine.State, step plan.Step) plan.Decision {
	if !onJoiningHost(step) {
		return engine.Refuse(plan.RefusedUnseen, "refusing to move data on %s: it is not the member's host", step.Host).
			Remedy(engine.Replan)
	}
	if len(pathsToSetAside(s, s.Host(step.Host))) == 0 {
		return engine.Done("there is nothing left to set aside")
	}
	return mayTouchStopped(s, step)
}

// pathsToSetAside lists what must be moved before the host joins.
// The path that the probe looks for comes last, so that its absence shows that all have been moved.
func pathsToSetAside(s *engine.State, h *cluster.Host) []string {
	pki := h.K0s.DataDir + "/pki"
	hasCA := h.Etcd.CA != "" || h.K0s.HasCA
	switch {
	case h.Etcd.CA != "" && !s.SharesCA(h):
		return slices.Concat(controller.KubeletIdentity(h), etcd.DataPaths(h), []string{pki})
	case hasCA && !controller.VersionOf(h.K0s.DiskVersion).JoinsDespiteCA():
		// Such a k0s would ignore its token, and found a cluster of one under the same CA.
		return append(etcd.DataPaths(h), pki)
	}
	return etcd.DataPaths(h)
}

func projectSetAside(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	h.Etcd = etcd.WithoutData(h.Etcd)
	h.K0s.HasCA = false
}
