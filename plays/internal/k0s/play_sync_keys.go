package k0s

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/k0s/restart"
)

var syncer = etcd.Syncer{
	Rolling: restart.Rolling,
	Guard:   mayRestartWithKeys,
	Then: func(h *cluster.Host) []op.Op {
		return []op.Op{op.RenewByRestart{Service: op.K0sService(h), SetAside: certsK0sWouldKeep(h)}}
	},
	KeepIn: func(h *cluster.Host) string { return h.K0s.DataDir },
}

func mayRestartWithKeys(s *engine.State, h *cluster.Host) plan.Decision {
	if m := s.MemberOn(h); m != nil {
		if d := engine.FirstRefusal(controller.KeepsNameAndAddress(m), objects.NoLeaveIsPending(s, m)); !d.Goes() {
			return d
		}
	}
	return engine.FirstRefusal(controller.MayComeUp(s, h), etcd.RenewalWouldWork(s, h), etcd.NoUpgradeUnderWay(s))
}
