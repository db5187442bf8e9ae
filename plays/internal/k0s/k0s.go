// Package k0s puts together the findings, actions and plays of k0s and MKE 4. The larger subjects each have a folder.
package k0s

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/join"
	"muster/plays/internal/k0s/kine"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/k0s/restart"
	"muster/plays/internal/k0s/restore"
	"muster/plays/internal/k0s/rollback"
	"muster/plays/internal/k0s/upgrade"
)

var part = engine.NewPart()

// Distribution is k0s. It also stands for hosts with no control plane, whose names
// are judged as they would be once k0s is installed there.
func Distribution() *engine.Distribution {
	all := etcd.Common(part, objects.Part, leave.Part, join.Part, restore.Part, upgrade.Part, rollback.Part, kine.Part)
	all.AddChecks(etcd.ComponentCheck)
	all.AddPlay(plan.Reboot, restart.Rolling.Plan)
	restart.Rolling.AddTo(all)
	starter.AddTo(all)
	syncer.AddTo(all)
	etcd.AddDefrag(all)
	etcd.AddUpdatePeerURL(all)
	return &engine.Distribution{
		Name: cluster.K0s,
		Part: all,
		WithoutMembers: map[plan.Play]engine.PlanFunc{
			plan.Repair: kine.PlanStart, plan.RestoreQuorum: kine.PlanStart,
			plan.Defrag: kine.PlanDefrag, plan.Restore: kine.PlanRestore, plan.Rollback: rollback.PlanWithoutMembers,
			plan.Restart: restart.Rolling.PlanWithoutMembers, plan.Reboot: restart.Rolling.PlanWithoutMembers,
		},
		Kubectl: controller.KubectlOf,
		Refine: map[plan.Code]func(*engine.State, *engine.Found){
			plan.MemberDown:        refineDown,
			plan.HostnameMixedCase: refineMixedCase,
		},
		RefineAll: join.RefineCure,
		// From v1.34.4 on, k0s exits at each start under such a name.
		ForbidsReboot: map[plan.Code]engine.RebootBan{etcd.HostnameInvalid: engine.OfItsHost},

		Supported:       upgrade.VersionIsSupported,
		Upgrade:         upgrade.Assess,
		Uninstalled:     join.HostsToSetUp,
		BeforeFirstStop: restore.Rebuilder.BeforeFirstStop,
		UnreadAPI:       "the EtcdMember objects could not be read",
	}
}
