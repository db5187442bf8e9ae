// Package plain is the plays and cures of an etcd that runs as a service of its host.
package plain

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

const (
	joinAgain = "set its member folder aside, run `etcdctl member add`, and start it with ETCD_INITIAL_CLUSTER_STATE=existing; " +
		"under Kubespray, cluster.yml does that"
	reissue = "Issue new certificates with the tool that installed etcd, and then run `muster run restart`."
)

var (
	part    = engine.NewPart()
	removal = etcd.Removal{}
)

// Distribution is plain etcd.
func Distribution() *engine.Distribution {
	replace := engine.Cure{Play: plan.RemoveMember, Text: "Remove the member. Then " + joinAgain + "."}
	// etcd takes any name, and no Kubernetes object is named after a member.
	aboutNames := func(c engine.Check) bool {
		return slices.Contains([]plan.Code{plan.HostnameMixedCase, etcd.HostnameInvalid, etcd.HostnameDuplicate}, c.Code)
	}
	all := etcd.Common(part)
	all.Checks = slices.DeleteFunc(all.Checks, aboutNames)
	all.AddChecks(etcd.NonMemberCheck(findNonMembers), endpointDriftCheck)
	removal.AddTo(all)
	remover.AddTo(all)
	rolling.AddTo(all)
	starter.AddTo(all)
	etcd.AddDefrag(all)
	return &engine.Distribution{
		Name: cluster.PlainEtcd,
		Part: all,
		Cures: map[plan.Code]engine.Cure{
			plan.MemberDown:   {Play: plan.RestoreQuorum, Text: "Start etcd on that host."},
			etcd.DataDamaged:  replace,
			etcd.DataDiverged: replace,
			etcd.CertExpired:  {Text: reissue},
			etcd.CertExpiring: {Text: reissue},
			plan.SplitCluster: {Text: "Keep its clients away from that host, and stop its etcd. " +
				"If it belongs to another cluster, correct the inventory."},
		},
		RecoverByHand: recoverByHand,
		Instead: map[plan.Play]string{
			plan.Reboot:        "`muster what-if --batches` says which hosts may be rebooted together",
			plan.RenewCerts:    "issue new ones with the tool that installed etcd, and then use restart",
			plan.Rejoin:        "use remove-member; then " + joinAgain,
			plan.ReplaceMember: "use remove-member, and then `etcdctl member add` or Kubespray's cluster.yml",
			plan.AddMember:     "use `etcdctl member add`, or Kubespray's cluster.yml",
			plan.Recover:       "`muster audit` names the newest survivor, and gives the steps for it",
			plan.Restore:       "stop etcd on every host, and run `etcdutl snapshot restore --bump-revision 1000000000 --mark-compacted`",
		},
	}
}
