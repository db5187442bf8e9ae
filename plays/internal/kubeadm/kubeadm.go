// Package kubeadm is the actions, plays and cures of kubeadm, with or without Cluster API.
package kubeadm

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

var (
	part    = engine.NewPart()
	removal = etcd.Removal{}
)

// Distribution is kubeadm.
func Distribution() *engine.Distribution {
	const restore = "restore a snapshot with etcdutl"
	cures := etcd.StaticPodCures(restore)
	cures[plan.MemberDown] = engine.Cure{
		Text: "Look at the kubelet and the etcd pod on that host. If it cannot be mended, remove-member takes it out.",
	}
	replace := engine.Cure{Play: plan.RemoveMember, Text: "Remove the member. Then run `kubeadm reset` there, and join the node again."}
	cures[etcd.DataDamaged] = replace
	cures[etcd.DataDiverged] = replace

	all := etcd.Common(part)
	all.AddChecks(etcd.NonMemberCheck(findNonMembers))
	all.AddRule(etcd.ActionAwaitReplacement, etcd.AwaitReplacementRule(obstaclesToReplacement))
	all.AddPlay(plan.Reboot, rolling.Plan)
	removal.AddTo(all)
	remover.AddTo(all)
	rolling.AddTo(all)
	syncer.AddTo(all)
	etcd.AddDefrag(all)
	etcd.AddUpdatePeerURL(all)
	return &engine.Distribution{
		Name:          cluster.Kubeadm,
		Part:          all,
		Kubectl:       rolling.Kubectl,
		Cures:         cures,
		Refine:        map[plan.Code]func(*engine.State, *engine.Found){etcd.LearnerStuck: hintAtVersion},
		RecoverByHand: recoverByHand,
		Instead: map[plan.Play]string{
			plan.RestoreQuorum: "the kubelet starts etcd there, so " + etcd.StartStaticPods(restore),
			plan.ReplaceMember: "use remove-member, and then `kubeadm join --control-plane`",
			plan.Recover:       "`muster audit` names the newest survivor, and gives the steps for it",
			plan.Restore: "move etcd.yaml away on every node, " +
				"and run `etcdutl snapshot restore --bump-revision 1000000000 --mark-compacted`",
			plan.Upgrade:   "use `kubeadm upgrade`",
			plan.AddMember: "run `kubeadm join --control-plane` on the new host",
		},
	}
}
