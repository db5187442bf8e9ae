// Package k0s is the findings, actions and plays of k0s and MKE 4.
package k0s

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

var part = engine.NewPart()

// Distribution is k0s. It also stands for hosts with no control plane, whose names
// are judged as they would be once k0s is installed there.
func Distribution() *engine.Distribution {
	all := etcd.Common(part)
	all.AddPlay(plan.Reboot, rolling.Plan)
	rolling.AddTo(all)
	starter.AddTo(all)
	syncer.AddTo(all)
	etcd.AddDefrag(all)
	etcd.AddUpdatePeerURL(all)
	return &engine.Distribution{
		Name: cluster.K0s,
		Part: all,
		Refine: map[plan.Code]func(*engine.State, *engine.Found){
			plan.MemberDown:        refineDown,
			plan.HostnameMixedCase: refineMixedCase,
		},
		// From v1.34.4 on, k0s exits at each start under such a name.
		ForbidsReboot: map[plan.Code]engine.RebootBan{etcd.HostnameInvalid: engine.OfItsHost},

		Supported:   versionIsSupported,
		Upgrade:     assessUpgrade,
		Uninstalled: hostsToSetUp,
		UnreadAPI:   "the EtcdMember objects could not be read",
	}
}
