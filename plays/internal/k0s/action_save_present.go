package k0s

import (
	"fmt"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// presentPath is where restore saves the state that it replaces.
func presentPath(r *plan.Rebuild) string {
	_, id := founderOf(r).IDs()
	return fmt.Sprintf("%s/before-restoring-%s.db", op.SnapshotFolder, id)
}

func init() { addRebuildRule(etcd.ActionSnapshot, removal.SnapshotRule(judgeSavePresent)) }

func judgeSavePresent(s *engine.State, step plan.Step) plan.Decision {
	switch {
	case step.Path != presentPath(step.Rebuild):
		return engine.Malformed("refusing to write a snapshot to %q", step.Path)
	case !s.MemberAt(step.Host).IsHealthy():
		return engine.Skip("the old cluster no longer runs there; its data is set aside, and so kept")
	}
	return engine.Go()
}
