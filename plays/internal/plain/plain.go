// Package plain is the plays and cures of an etcd that runs as a service of its host.
package plain

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/learner"
)

const reissue = "Issue new certificates with the tool that installed etcd, and then run `muster run restart`."

var (
	part    = engine.NewPart()
	removal = etcd.Removal{}
)

// Distribution is plain etcd.
func Distribution() *engine.Distribution {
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
	joiner.AddTo(all)
	rebuilder := newRebuilder()
	learner.AddRebuilder(all, rebuilder)
	etcd.AddDefrag(all)
	return &engine.Distribution{
		Name: cluster.PlainEtcd,
		Part: all,
		Cures: map[plan.Code]engine.Cure{
			plan.MemberDown:   {Play: plan.RestoreQuorum, Text: "Start etcd on that host."},
			etcd.AddressGone:  {},
			etcd.CertExpired:  {Text: reissue},
			etcd.CertExpiring: {Text: reissue},
		},
		RefineAll:       etcd.PreferRejoin,
		BeforeFirstStop: rebuilder.BeforeFirstStop,
		Instead: map[plan.Play]string{
			plan.Reboot:        "`muster what-if --batches` says which hosts may be rebooted together",
			plan.RenewCerts:    "issue new ones with the tool that installed etcd, and then use restart",
			plan.ReplaceMember: "use remove-member, and then " + addMember,
			plan.AddMember:     "use " + addMember,
		},
	}
}
