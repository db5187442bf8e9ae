package objects

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeCRStatusNeverWritten plan.Code = "cr-status-never-written"

func init() {
	Part.AddChecks(engine.Check{
		Code:       codeCRStatusNeverWritten,
		Severity:   plan.Warning,
		Rank:       150,
		MKEVerdict: "CR status never written",
		Summary:    "a member's EtcdMember has no Joined condition",
		Meaning: "k0s created the object, and the status update that follows was lost. The member votes as usual, but " +
			"mkectl refuses to add or remove nodes.",
		Cure: cureRestart,
		Play: plan.RepairCR,
		Find: func(r *engine.Report) { reportObjects(r, codeCRStatusNeverWritten) },
	})
}
