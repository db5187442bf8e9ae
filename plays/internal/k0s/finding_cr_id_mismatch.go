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
		Summary:  "a member's object holds another ID",
		Meaning: "The object under the member's name or at its address describes another member, usually the one that the " +
			"host was before it rejoined.",
		Cure: cureRestart,
		Play: spec.RepairCR,
		Find: func(r *engine.Report) { reportObjects(r, CRIDMismatch) },
	})
}
