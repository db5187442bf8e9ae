package objects

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeCRMissing plan.Code = "cr-missing"

func init() {
	Part.AddChecks(engine.Check{
		Code:     codeCRMissing,
		Severity: plan.Warning,
		Rank:     170,
		Summary:  "a voter has no EtcdMember",
		Meaning: "The EtcdMember was deleted, or could never be written. k0s has these objects from v1.30 on, and before v1.34.1 " +
			"it cannot write one for a name with upper case.",
		Cure: cureRestart,
		Play: plan.RepairCR,
		Find: func(r *engine.Report) { reportObjects(r, codeCRMissing) },
	})
}
