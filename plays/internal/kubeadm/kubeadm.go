// Package kubeadm is the actions, plays and cures of kubeadm, with or without Cluster API.
package kubeadm

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/learner"
)

var (
	part    = engine.NewPart()
	removal = etcd.Removal{}
)

// Distribution is kubeadm.
func Distribution() *engine.Distribution {
	const restore = "use recover or restore"
	cures := etcd.StaticPodCures(restore)
	cures[plan.MemberDown] = engine.Cure{
		Text: "Look at the kubelet and the etcd pod on that host. If it cannot be mended, remove-member takes it out.",
	}
	// Here rejoin changes no address, so that finding gives the steps to take by hand.
	cures[etcd.AddressGone] = engine.Cure{}

	all := etcd.Common(part)
	all.AddChecks(etcd.NonMemberCheck(findNonMembers), etcd.ComponentCheck)
	all.AddRule(etcd.ActionAwaitReplacement, etcd.AwaitReplacementRule(obstaclesToReplacement))
	all.AddPlay(plan.Reboot, rolling.Plan)
	removal.AddTo(all)
	remover.AddTo(all)
	rolling.AddTo(all)
	syncer.AddTo(all)
	joiner.AddTo(all)
	rebuilder := newRebuilder()
	learner.AddRebuilder(all, rebuilder)
	addFileRules(all, rebuilder)
	etcd.AddDefrag(all)
	etcd.AddUpdatePeerURL(all)
	return &engine.Distribution{
		Name:      cluster.Kubeadm,
		Part:      all,
		Kubectl:   rolling.Kubectl,
		Cures:     cures,
		Refine:    map[plan.Code]func(*engine.State, *engine.Found){etcd.LearnerStuck: hintAtVersion},
		RefineAll: refineCure,

		BeforeFirstStop: rebuilder.BeforeFirstStop,
		Expected:        expected,
		Instead: map[plan.Play]string{
			plan.RestoreQuorum: "the kubelet starts etcd there, so " + etcd.StartStaticPods(restore),
			plan.ReplaceMember: "use remove-member, and then `kubeadm join --control-plane`",
			plan.Upgrade:       "use `kubeadm upgrade`",
			plan.AddMember:     "run `kubeadm join --control-plane` on the new host",
		},
	}
}
