package openshift

import (
	"time"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// ActionRedeploy has the etcd operator install its pod anew.
const ActionRedeploy plan.Action = "redeploy-etcd"

func init() {
	addAPIRule(ActionRedeploy, redeployArgs, engine.Rule{
		Judge:   judgeRedeploy,
		Pending: pendingRedeploy,
		Impact:  engine.Impact{Takes: 10 * time.Minute, Guessed: true, Stops: true},
	}.Behind(inReplaceMember))
}

func judgeRedeploy(s *engine.State, step plan.Step) plan.Decision {
	if pendingRedeploy(s, step) == "" || etcd.Replaced(s, step) {
		return engine.Done("the operator has acted on it already")
	}
	return engine.Go()
}

// pendingRedeploy waits for a revision that bears the reason. With a member
// missing, the operator makes none once the guard is back, and the host would
// stay without a manifest. The wait is here and not in the step that restores
// the guard, because that step must also go through after a failure.
func pendingRedeploy(s *engine.State, step plan.Step) string {
	operator := platformOf(s).Operator
	if step.Replacement == nil || operator.Redeploy != step.Replacement.Redeploy {
		return pendingUnless(s, false, "the operator has not been told")
	}
	// A member that has joined shows that the pod was installed, whatever the revision says.
	acted := !operator.RedeployPending || etcd.Replaced(s, step)
	return pendingUnless(s, acted, "the etcd operator has made no revision for the redeployment yet")
}

func redeployArgs(_ *engine.State, step plan.Step) []string {
	return patchOperator(`{"spec":{"forceRedeploymentReason":%q}}`, step.Replacement.Redeploy)
}
