// Package kubeadm is the actions, plays and cures of kubeadm, with or without Cluster API.
package kubeadm

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

var (
	rules   = engine.Rules{}
	removal = etcd.Removal{}
)

// Distribution is kubeadm.
func Distribution() *engine.Distribution {
	const restore = "restore a snapshot with etcdutl"
	removal.AddRules(rules)
	rolling.AddRules(rules)
	etcd.AddDefragRules(rules)
	rules.Add(etcd.ActionAwaitReplacement, etcd.AwaitReplacementRule(obstaclesToReplacement))
	cures := etcd.StaticPodCures(restore)
	cures[plan.MemberDown] = engine.Cure{
		Text: "Look at the kubelet and the etcd pod on that host. If it cannot be mended, remove-member takes it out.",
	}
	replace := engine.Cure{Play: plan.RemoveMember, Text: "Remove the member. Then run `kubeadm reset` there, and join the node again."}
	cures[etcd.DataDamaged] = replace
	cures[etcd.DataDiverged] = replace
	etcd.AddCleanupRules(rules)
	rules.Add(etcd.ActionSyncKeys, syncer.Rule())
	rules.Add(etcd.ActionUpdatePeerURL, etcd.UpdatePeerURLRule)
	return &engine.Distribution{
		Name:   cluster.Kubeadm,
		Checks: etcd.Checks([]engine.Check{etcd.NonMemberCheck(findNonMembers), etcd.AddressDriftCheck}),
		Rules:  rules,
		Plays: map[plan.Play]engine.PlanFunc{
			plan.Cleanup:       etcd.PlanCleanup,
			plan.RemoveMember:  remover.Plan,
			plan.RemoveLearner: remover.Plan,
			plan.Repair:        planRepair,
			plan.RenewCerts:    planRenewCerts,
			plan.Defrag:        etcd.PlanDefrag,
			plan.UpdatePeerURL: etcd.PlanUpdatePeerURL,
			plan.SyncKeys:      syncer.Plan,
			plan.Restart:       rolling.Plan,
			plan.Reboot:        rolling.Plan,
		},
		Cures:         cures,
		Refine:        map[plan.Code]func(*engine.State, *engine.Found){etcd.LearnerStuck: hintAtVersion},
		RecoverByHand: recoverByHand,
		Instead: map[plan.Play]string{
			plan.RestoreQuorum: "the kubelet starts etcd there, so " + etcd.StartStaticPods(restore),
			plan.ReplaceMember: "use remove-member, and then `kubeadm join --control-plane`",
			plan.Recover:       "`muster audit` names the newest survivor, and gives the steps for it",
			plan.Restore: "move etcd.yaml away on every node, " +
				"and run `etcdutl snapshot restore --bump-revision 1000000000 --mark-compacted`",
			plan.AddMember: "run `kubeadm join --control-plane` on the new host",
		},
	}
}
