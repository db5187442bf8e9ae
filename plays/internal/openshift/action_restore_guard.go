package openshift

import (
	"cmp"
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionRestoreGuard gives the quorum guard the value that it had before it was lifted.
const ActionRestoreGuard plan.Action = "restore-quorum-guard"

const restoreGuardReason = "put the quorum guard's previous value back"

func init() {
	addAPIRule(ActionRestoreGuard, restoreGuardArgs, engine.Rule{Judge: judgeRestoreGuard, Pending: pendingRestoreGuard})
}

func judgeRestoreGuard(s *engine.State, step plan.Step) plan.Decision {
	if pendingRestoreGuard(s, step) == "" {
		return engine.Done("the guard is as it was")
	}
	return engine.Go()
}

func pendingRestoreGuard(s *engine.State, _ plan.Step) string {
	return pendingUnless(s, platformOf(s).Operator.GuardWas == nil, "the quorum guard is still off")
}

// restoreGuardArgs touches one key, since a plain null would erase other overrides too.
func restoreGuardArgs(s *engine.State, _ plan.Step) []string {
	operator := platformOf(s).Operator
	was := operator.Guard
	if guardIsOff(s) {
		was = *operator.GuardWas
	}
	overrides := fmt.Sprintf("{%q:%s}", cluster.GuardOverride, cmp.Or(was, "null"))
	if was == "" && operator.OtherOverrides == 0 {
		overrides = "null"
	}
	return patchOperator(`{"metadata":{"annotations":{%q:null}},"spec":{"unsupportedConfigOverrides":%s}}`,
		cluster.GuardAnnotation, overrides)
}
