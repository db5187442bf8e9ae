package openshift

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeQuorumGuardOff plan.Code = "quorum-guard-off"

func init() {
	part.AddChecks(engine.Check{
		Code:     codeQuorumGuardOff,
		Severity: plan.Warning,
		Rank:     290,
		Summary:  "replace-member has left OpenShift's quorum guard off",
		Meaning: "replace-member switches the etcd operator's quorum guard off for a few steps, and restores it afterwards, even " +
			"after a failure. This run was killed before it could do that.",
		Cure: "Apply that plan again, to finish the replacement. Without the plan, repair puts the guard back.",
		Play: plan.Repair,
		Find: findGuardOff,
	})
}

func findGuardOff(r *engine.Report) {
	if guardIsOff(r.State) {
		r.AboutCluster("the etcd operator's quorum guard is off, and muster's note of its previous value is there")
	}
}

// guardIsOff needs both muster's annotation and the override, since a person may have put the guard back and left the annotation.
func guardIsOff(s *engine.State) bool {
	operator := platformOf(s).Operator
	return operator.GuardWas != nil && operator.Guard == "true"
}
