package objects

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const LeavePending plan.Code = "leave-pending"

func init() {
	Part.AddChecks(engine.Check{
		Code:     LeavePending,
		Severity: plan.Warning,
		Rank:     140,
		Summary:  "an EtcdMember asks a member to leave, and it has not left yet",
		Meaning: "spec.leave is true and the member is still joined. k0s may remove it at any moment, for instance when " +
			"another voter comes back.",
		Cure: "Wait for k0s, or remove the member. Never restart it: that cancels the leave.",
		Play: plan.RemoveMember,

		// k0s may carry the leave out while any other voter is down.
		ForbidsReboot: engine.OfAnyHost,
		Find:          func(r *engine.Report) { reportObjects(r, LeavePending) },
	})
}
