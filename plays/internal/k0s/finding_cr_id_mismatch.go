package k0s

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// CRIDMismatch is a finding's code.
const CRIDMismatch spec.Code = "cr-id-mismatch"

func init() {
	addCheck(engine.Check{
		Code:     CRIDMismatch,
		Severity: spec.Warning,
		Rank:     60,
		Summary:  "a member's EtcdMember holds a different member ID",
		Meaning: "The EtcdMember with the member's name or address describes another member, usually the one that the host had " +
			"before it rejoined.",
		Cure: cureRestart,
		Play: spec.RepairCR,
		Find: func(r *engine.Report) { reportObjects(r, CRIDMismatch) },
	})
}
