package kubeadm

import (
	"path"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func init() {
	part.AddRule(etcd.ActionRenewCerts, engine.Rule{
		Judge:   judgeRenewal,
		Op:      func(s *engine.State, step plan.Step) op.Op { return renewalOn(s.Host(step.Host)) },
		Pending: func(s *engine.State, step plan.Step) string { return etcd.PendingOnDisk(s.Host(step.Host), step) },
		Project: func(s *engine.State, step plan.Step) { etcd.ProjectRenewal(s.Host(step.Host)) },
		Effect:  engine.Says("the certificates on disk have new dates"),
		Impact:  engine.Impact{Takes: 5 * time.Second, Guessed: true, Final: true, WayBack: etcd.AfterRenewal},
	})
}

func renewalOn(h *cluster.Host) op.Op {
	return op.RenewByKubeadm{PKIDir: path.Dir(path.Dir(h.Etcd.CAFile))}
}

// judgeRenewal has no guard on quorum, since nothing stops: etcd reads its certificates anew at each handshake.
func judgeRenewal(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch {
	case !slices.Contains(s.Examined(), h) || !s.HasData(h):
		return engine.Refuse(plan.RefusedUnseen, "refusing to renew %s: it is not seen to have a member's data", step.Host).
			Remedy(engine.SeeAudit).MayClear()
	case etcd.PendingOnDisk(h, step) == "":
		return engine.Done("its certificates have been renewed since the plan was made")
	case h.Pod.Version == "" || h.Etcd.CAFile == "":
		return engine.Refuse(plan.RefusedNoCure, "refusing to renew %s: kubeadm or its PKI was not found there", view.NameOf(h)).
			Remedy("put kubeadm on root's PATH there")
	}
	return etcd.RenewalWouldWork(s, h).Refusing("renew %s", view.NameOf(h))
}
