// Package k0s is the findings, actions and plays of k0s and MKE 4.
package k0s

import (
	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/spec"
)

var (
	checks []engine.Check
	rules  = engine.Rules{}
)

func addCheck(c engine.Check) { checks = append(checks, c) }

// Distribution is k0s. It also stands for hosts with no control plane, whose names
// are judged as they would be once k0s is installed there.
func Distribution() *engine.Distribution {
	removal.AddRules(rules)
	rolling.AddRules(rules)
	starter.AddRules(rules)
	etcd.AddDefragRules(rules)
	return &engine.Distribution{
		Name:   cluster.K0s,
		Checks: etcd.Checks(checks),
		Rules:  rules,
		Plays: map[spec.Play]engine.PlanFunc{
			spec.RepairCR:      planRepairCR,
			spec.RemoveMember:  remover.Plan,
			spec.RemoveLearner: remover.Plan,
			spec.RestoreQuorum: starter.Plan,
			spec.Repair:        planRepair,
			spec.Rejoin:        planRejoin,
			spec.AddMember:     planAddMember,
			spec.ReplaceMember: planReplaceMember,
			spec.Recover:       planRecover,
			spec.Restore:       planRestore,
			spec.RenewCerts:    planRenewCerts,
			spec.Defrag:        etcd.PlanDefrag,
			spec.Restart:       rolling.Plan,
			spec.Reboot:        rolling.Plan,
		},
		Refine: map[spec.Code]func(*engine.State, *engine.Found){
			etcd.MemberDown:        refineDown,
			etcd.HostnameMixedCase: refineMixedCase,
		},
		// From v1.34.4 on, k0s exits at each start under such a name.
		ForbidsReboot: map[spec.Code]engine.RebootBan{etcd.HostnameInvalid: engine.OfItsHost},

		Supported:   versionIsSupported,
		Upgrade:     assessUpgrade,
		Uninstalled: hostsToSetUp,
		UnreadAPI:   "the EtcdMember objects could not be read",
		Needs:       needsOfRejoin,
	}
}
