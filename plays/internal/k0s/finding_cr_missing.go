package k0s

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// CRMissing is a finding's code.
const CRMissing spec.Code = "cr-missing"

func init() {
	addCheck(engine.Check{
		Code:     CRMissing,
		Severity: spec.Warning,
		Rank:     170,
		Summary:  "a voter has no EtcdMember",
		Meaning: "The EtcdMember was deleted, or could never be written. k0s has these objects from v1.30 on, and before v1.34.1 " +
			"it cannot write one for a name with upper case.",
		Cure: cureRestart,
		Play: spec.RepairCR,
		Find: func(r *engine.Report) { reportObjects(r, CRMissing) },
	})
}
