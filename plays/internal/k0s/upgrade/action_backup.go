package upgrade

import (
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
)

// ActionTakeBackup takes the backup that rollback restores.
const ActionTakeBackup plan.Action = "take-backup"

func init() {
	addRule(ActionTakeBackup, engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if hasBegun(s, step) || isOver(s, step) {
				return engine.Done("the upgrade to %s has begun, and the backup that counts is from before that", step.Upgrade.To)
			}
			return engine.Go()
		},
		Op: func(s *engine.State, step plan.Step) op.Op {
			hop := step.Upgrade
			backup := op.TakeBackup{Folder: hop.Backups, EncryptTo: hop.EncryptTo}
			if !mayHaveRun(s, hop.To) {
				backup.UpgradeTo = hop.To
			}
			return backup
		},
		Note: func(s *engine.State, step plan.Step) string {
			if mayHaveRun(s, step.Upgrade.To) {
				return "WARNING: " + step.Upgrade.To + " has been started already, so this backup is no way back to the old version. " +
					"rollback needs one from before the upgrade began."
			}
			return ""
		},
		Effect:  engine.Says("the backup is proven"),
		Refusal: plan.RefusedNoBackup,
		Impact:  engine.Impact{Takes: 3 * time.Second},
	})
}

// mayHaveRun reports whether that version may have written to the data. A stopped controller does not say what it last ran.
func mayHaveRun(s *engine.State, version string) bool {
	return slices.ContainsFunc(s.OwnHosts(), func(h *cluster.Host) bool {
		return !s.NoMemberOn(h) && hasArrived(controller.VersionOn(h), version)
	})
}
