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

func init() {
	addRule(plan.ActionTakeBackup, engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if hasBegun(s, step) || allHaveStarted(s, step) {
				return engine.Done("the upgrade to %s has begun, and the backup that counts is from before that", step.Upgrade.To)
			}
			return engine.Go()
		},
		Op: func(s *engine.State, step plan.Step) op.Op {
			hop := step.Upgrade
			backup := op.TakeBackup{Place: hop.Backups, EncryptTo: hop.EncryptTo, Plaintext: hop.Plaintext}
			if !isMidway(s, hop.To) {
				backup.UpgradeTo = hop.To
			}
			return backup
		},
		Note: func(s *engine.State, step plan.Step) string {
			if isMidway(s, step.Upgrade.To) {
				return "WARNING: the upgrade has begun already, so this backup is no way back to the old version. " +
					"rollback needs one from before that."
			}
			return ""
		},
		Effect:  engine.Says("the backup is proven"),
		Refusal: plan.RefusedNoBackup,
		Impact:  engine.Impact{Takes: time.Second},
	})
}

// isMidway reports whether more than the old version may have written to the data. A stopped controller does not say what it last ran.
// The newer one need not be the target: an upgrade to v1.35.5+k0s.0 that has failed may be finished with v1.35.5+k0s.1.
func isMidway(s *engine.State, target string) bool {
	var versions []string
	for _, h := range s.OwnHosts() {
		if !s.NoMemberOn(h) {
			versions = append(versions, controller.VersionOn(h))
		}
	}
	return slices.ContainsFunc(versions, func(version string) bool { return version != versions[0] || isAtLeast(version, target) })
}

// hasNoBackup reports whether the host's data is on another server, of which muster takes no backup.
func hasNoBackup(h *cluster.Host) bool { return h.K0s.KeepsNoMember() && h.K0s.Kine.File == "" }
