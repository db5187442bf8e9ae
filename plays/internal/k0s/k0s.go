// Package k0s is the findings, actions and plays of k0s and MKE 4.
package k0s

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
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
	etcd.AddCleanupRules(rules)
	rules.Add(etcd.ActionSyncKeys, syncer.Rule())
	rules.Add(etcd.ActionUpdatePeerURL, etcd.UpdatePeerURLRule)
	return &engine.Distribution{
		Name:   cluster.K0s,
		Checks: etcd.Checks(append(checks, etcd.AddressDriftCheck)),
		Rules:  rules,
		Plays: map[plan.Play]engine.PlanFunc{
			plan.RepairCR:      planRepairCR,
			plan.RemoveMember:  remover.Plan,
			plan.RemoveLearner: remover.Plan,
			plan.RestoreQuorum: starter.Plan,
			plan.Repair:        planRepair,
			plan.Rejoin:        planRejoin,
			plan.AddMember:     planAddMember,
			plan.ReplaceMember: planReplaceMember,
			plan.Recover:       planRecover,
			plan.Restore:       planRestore,
			plan.RenewCerts:    planRenewCerts,
			plan.Defrag:        etcd.PlanDefrag,
			plan.Cleanup:       etcd.PlanCleanup,
			plan.UpdatePeerURL: etcd.PlanUpdatePeerURL,
			plan.SyncKeys:      syncer.Plan,
			plan.Restart:       rolling.Plan,
			plan.Reboot:        rolling.Plan,
		},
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
		Needs:       needsOfRejoin,
	}
}
