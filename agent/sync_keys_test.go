package agent

import (
	"testing"

	"muster/internal/plan"
)

func TestARemovedMemberIsGivenNoKeysWhileThereIsNoQuorum(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.loseCAKey(w.machines[2])
		w.real.remove(w.machines[2].data.member)
		w.settle()
		w.stop(w.machines[1])
		w.refusesToPlan(plan.Request{Play: plan.SyncKeys}, "does not list its member")
	})
}
