package plays

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
)

func patchOperator(format string, args ...any) []string {
	return []string{"patch", "etcds.operator.openshift.io/cluster", "--type=merge", "-p", fmt.Sprintf(format, args...)}
}

// guardLifted wants the override too: a person may have put the guard back, and left muster's note.
func (r *roll) guardLifted() bool {
	return r.operator().GuardWas != nil && r.operator().Guard == "true"
}

func judgeLiftGuard(r *roll, step Step) Decision {
	switch {
	case step.Replacement == nil || r.platform() == nil:
		return refuse(RefusedWrongPlay, "make a new plan", "refusing to lift the quorum guard in this play")
	case r.guardLifted():
		return done("the guard is off already")
	case r.carriedOut(step.Replacement) || pendingReplacement(r, step) == "":
		return done("the steps that need it off are done")
	}
	return proceed()
}

func (r *roll) carriedOut(replacement *Replacement) bool {
	return !slices.ContainsFunc(replacement.Deletes, func(old cluster.Resource) bool { return !r.gone(old) }) &&
		(replacement.NewMachine == "" || r.hasMachine(replacement.NewMachine)) &&
		(replacement.Redeploy == "" || r.operator().Redeploy == replacement.Redeploy && !r.operator().RedeployPending)
}

func pendingLiftGuard(r *roll, _ Step) string {
	return r.pendingOnPlatform(r.guardLifted(), "the quorum guard is still on")
}

func liftGuardArgs(r *roll, _ Step) []string {
	return patchOperator(`{"metadata":{"annotations":{%q:%q}},"spec":{"unsupportedConfigOverrides":{%q:true}}}`,
		cluster.GuardAnnotation, r.operator().Guard, cluster.GuardOverride)
}

func judgeRestoreGuard(r *roll, _ Step) Decision {
	if r.operator().GuardWas == nil {
		return done("the guard is as it was")
	}
	return proceed()
}

func pendingRestoreGuard(r *roll, _ Step) string {
	return r.pendingOnPlatform(r.operator().GuardWas == nil, "the quorum guard is still off")
}

// restoreGuardArgs touches one key, since a plain null would erase other overrides too.
func restoreGuardArgs(r *roll, _ Step) []string {
	operator := r.operator()
	was := operator.Guard
	if r.guardLifted() {
		was = *operator.GuardWas
	}
	overrides := fmt.Sprintf("{%q:%s}", cluster.GuardOverride, cmp.Or(was, "null"))
	if was == "" && operator.OtherOverrides == 0 {
		overrides = "null"
	}
	return patchOperator(`{"metadata":{"annotations":{%q:null}},"spec":{"unsupportedConfigOverrides":%s}}`, cluster.GuardAnnotation, overrides)
}

func judgeRedeploy(r *roll, step Step) Decision {
	switch {
	case step.Replacement == nil || r.platform() == nil:
		return refuse(RefusedWrongPlay, "make a new plan", "refusing to redeploy etcd in this play")
	case pendingRedeploy(r, step) == "" || pendingReplacement(r, step) == "":
		return done("the operator has acted on it already")
	}
	return proceed()
}

// pendingRedeploy waits for a revision that bears the reason. With a member
// missing, the operator makes none once the guard is back, and the host would
// stay without a manifest. The wait is here and not in the step that restores
// the guard, because that step must also go through after a failure.
func pendingRedeploy(r *roll, step Step) string {
	if step.Replacement == nil || r.operator().Redeploy != step.Replacement.Redeploy {
		return r.pendingOnPlatform(false, "the operator has not been told")
	}
	// A member that has joined shows that the pod was installed, whatever the revision says.
	acted := !r.operator().RedeployPending || pendingReplacement(r, step) == ""
	return r.pendingOnPlatform(acted, "the etcd operator has made no revision for the redeployment yet")
}

func redeployArgs(_ *roll, step Step) []string {
	return patchOperator(`{"spec":{"forceRedeploymentReason":%q}}`, step.Replacement.Redeploy)
}
