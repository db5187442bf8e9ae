package rebuild

import (
	"fmt"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/leave"
)

// presentName is that of the snapshot in which restore saves the state that it replaces.
func presentName(r *plan.Rebuild) string {
	_, id := founderOf(r).IDs()
	return fmt.Sprintf("before-restoring-%s.db", id)
}

func init() { addRebuildRule(etcd.ActionSnapshot, leave.Removal.SnapshotRule(judgeSavePresent)) }

func judgeSavePresent(s *engine.State, step plan.Step) plan.Decision {
	if !s.MemberAt(step.Host).IsHealthy() {
		return engine.Skip("the old cluster no longer runs there; its data is set aside, and so kept")
	}
	return etcd.MayWriteSnapshot(s, step, presentName(step.Rebuild))
}
