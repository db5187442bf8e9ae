package openshift

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// ActionLiftGuard switches the etcd operator's quorum guard off, so that it rolls
// out while a member is missing.
const ActionLiftGuard plan.Action = "lift-quorum-guard"

func init() {
	addAPIRule(ActionLiftGuard, liftGuardArgs, engine.Rule{
		Judge: judgeLiftGuard,
		Pending: func(s *engine.State, _ plan.Step) string {
			return pendingUnless(s, guardIsOff(s), "the quorum guard is still on")
		},
		Impact: engine.Impact{WayBack: "muster puts the quorum guard back by itself; after a kill, `muster run repair` does"},
	}.Behind(inReplaceMember))
}

func judgeLiftGuard(s *engine.State, step plan.Step) plan.Decision {
	switch {
	case guardIsOff(s):
		return engine.Done("the guard is off already")
	case carriedOut(s, step.Replacement) || etcd.Replaced(s, step):
		return engine.Done("the steps that need it off are done")
	}
	return engine.Go()
}

func carriedOut(s *engine.State, replacement *plan.Replacement) bool {
	operator := platformOf(s).Operator
	deleted := !slices.ContainsFunc(replacement.Deletes, func(old cluster.Resource) bool { return !isGone(s, old) })
	created := replacement.NewMachine == "" || hasMachine(s, replacement.NewMachine)
	redeployed := replacement.Redeploy == "" || operator.Redeploy == replacement.Redeploy && !operator.RedeployPending
	return deleted && created && redeployed
}

// liftGuardArgs notes the previous value in the same patch, so that any later run can put it back.
func liftGuardArgs(s *engine.State, _ plan.Step) []string {
	return patchOperator(`{"metadata":{"annotations":{%q:%q}},"spec":{"unsupportedConfigOverrides":{%q:true}}}`,
		cluster.GuardAnnotation, platformOf(s).Operator.Guard, cluster.GuardOverride)
}
