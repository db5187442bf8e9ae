package kubeadm

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

var syncer = etcd.Syncer{
	Rolling: rolling,
	Guard:   mayRestartWithKeys,
	Then:    func(h *cluster.Host) []op.Op { return []op.Op{renewalOn(h), staticPodsOf(h)} },
	KeepIn:  func(h *cluster.Host) string { return h.Etcd.DataDir },
}

func mayRestartWithKeys(s *engine.State, h *cluster.Host) plan.Decision {
	switch {
	case h.Pod.Version == "":
		return engine.Refuse(plan.RefusedNoCure, "kubeadm, which must issue its certificates anew, was not found there").
			Remedy("put kubeadm on root's PATH there")
	case !h.Pod.Kubelet.Active:
		return refuseWithoutKubelet()
	}
	if m := s.MemberOn(h); m != nil {
		return engine.FirstRefusal(manifestKeepsMember(s, m, plan.Rolling{}), etcd.RenewalWouldWork(s, h))
	}
	return engine.FirstRefusal(etcd.NextStartWouldWork(s, h), etcd.RenewalWouldWork(s, h))
}
