package openshift

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

func init() { part.AddPlay(plan.Repair, planRepair) }

// planRepair only puts the quorum guard back. Every other cure here replaces a
// member or may reboot a node, and so must be asked for by name.
func planRepair(p *engine.Planner) {
	if helper := p.Helper(0); helper != nil && guardIsOff(p.State) {
		p.Try(plan.Step{Action: ActionRestoreGuard, Host: helper.Host.ID, Finding: codeQuorumGuardOff, Reason: restoreGuardReason})
		if platformOf(p.State).Operator.RedeployPending {
			p.Note("etcd has not been redeployed yet, and will not be once the guard is back: apply the plan of replace-member again.")
		}
	}
	etcd.NoteWhatRepairLeaves(p, func(f *engine.Found) bool {
		return f.Severity == plan.Critical || f.Check.Play == plan.RepairMachineConfig
	})
}
