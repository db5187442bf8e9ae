// Package openshift is the findings, actions, plays and cures of OpenShift.
package openshift

import (
	"maps"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

var (
	part    = engine.NewPart()
	removal = etcd.Removal{Guard: mayRemove, VotersRestart: true}
)

// Distribution is OpenShift.
func Distribution() *engine.Distribution {
	const (
		restore  = "follow Red Hat's procedure for quorum restoration"
		replaced = "the etcd operator would add the member back; use replace-member"
	)
	replace := engine.Cure{Play: plan.ReplaceMember, Text: "If the node is not coming back by itself, replace the member."}
	rotate := engine.Cure{Text: "The etcd operator renews these by itself. Find out from its log why it has not."}
	cures := etcd.StaticPodCures(restore)
	maps.Copy(cures, map[plan.Code]engine.Cure{
		plan.SplitCluster: {
			Text: "Take the host out of the load balancer and stop its etcd pod. If it belongs to another cluster, correct the inventory.",
		},
		plan.MemberDown:      replace,
		etcd.MemberGhost:     replace,
		etcd.MemberUnstarted: replace,
		etcd.DataDamaged:     {Play: plan.ReplaceMember, Text: "Replace the member: its files are set aside, and it gets a fresh copy."},
		etcd.DataDiverged:    {Text: "Move etcd's manifest away on that node, so that its member stops. Then run replace-member."},
		etcd.CertExpiring:    rotate,
		etcd.CertExpired:     rotate,
		etcd.CertNotYetValid: rotate,
		etcd.DBNearQuota:     {Text: "The etcd operator defragments by itself. If most of it is in use, delete objects."},
		etcd.DBFragmented:    {Text: "The etcd operator defragments by itself."},
		etcd.LearnerStuck:    {Text: "The etcd operator promotes or removes its learners. Read its log in openshift-etcd-operator."},
		etcd.APIUnavailable:  {Text: "Look at the kube-apiserver pods, and check that oc and jq work on the masters."},
	})

	all := etcd.Common(part)
	all.AddRule(etcd.ActionAwaitReplacement, etcd.AwaitReplacementRule(obstaclesToReplacement))
	removal.AddTo(all)
	return &engine.Distribution{
		Name:    cluster.OpenShift,
		Part:    all,
		Kubectl: op.OCOn,
		Cures:   cures,
		Instead: map[plan.Play]string{
			plan.RestoreQuorum: "the kubelet starts etcd there, so " + etcd.StartStaticPods(restore),
			plan.RenewCerts:    "its operators renew the certificates, so read the log of the etcd operator",
			plan.Defrag:        "the etcd operator defragments by itself, and two at once could cost quorum",
			plan.Recover:       "`muster audit` names the newest survivor, and gives Red Hat's steps for it",
			plan.Restore:       "run cluster-restore.sh, which needs the static pod resources of cluster-backup.sh beside the snapshot",
			plan.Upgrade:       "use `oc adm upgrade`",
			plan.AddMember:     "its etcd operator adds a member for each new master",
			plan.Restart: "have its operators roll the pods out again, by setting spec.forceRedeploymentReason on " +
				"etcd/cluster and kubeapiserver/cluster",
			plan.Reboot: "its machine-config operator reboots the masters in turn: " +
				"run `oc adm reboot-machine-config-pool mcp/master`",
			plan.RemoveMember:  replaced,
			plan.RemoveLearner: replaced,
		},
		RecoverByHand: recoverByHand,
		UnreadAPI:     "the nodes and Machines could not be read",
		Troubled:      troubledNodes,
	}
}
