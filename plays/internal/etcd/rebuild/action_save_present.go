package rebuild

import (
	"fmt"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// presentSnapshotName is that of the snapshot in which restore saves the state that it replaces.
func presentSnapshotName(r *plan.Rebuild) string {
	_, id := founderOf(r).IDs()
	return fmt.Sprintf("before-restoring-%s.db", id)
}

func (b *Rebuilder) judgeSavePresent(s *engine.State, step plan.Step) plan.Decision {
	if !s.MemberAt(step.Host).IsHealthy() {
		return engine.Skip("the old cluster no longer runs there; its data is set aside, and so kept")
	}
	return engine.FirstRefusal(etcd.MayWriteSnapshot(s, step, presentSnapshotName(step.Rebuild)), b.Removal.CanSnapshot(s.Host(step.Host)))
}
