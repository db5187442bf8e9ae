package objects

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeCRIDMismatch plan.Code = "cr-id-mismatch"

func init() {
	Part.AddChecks(engine.Check{
		Code:     codeCRIDMismatch,
		Severity: plan.Warning,
		Rank:     60,
		Summary:  "a member's EtcdMember holds a different member ID",
		Meaning: "The EtcdMember with the member's name or address describes another member, usually the one that the host had " +
			"before it rejoined.",
		Cure: cureRestart,
		Play: plan.RepairCR,
		Find: func(r *engine.Report) { reportObjects(r, codeCRIDMismatch) },
	})
}
