package objects

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeCRStatusStale plan.Code = "cr-status-stale"

func init() {
	Part.AddChecks(engine.Check{
		Code:       codeCRStatusStale,
		Severity:   plan.Warning,
		Rank:       160,
		MKEVerdict: "CR status stale",
		Summary:    "a voter's EtcdMember says that it is not joined",
		Meaning: "Nobody asked the member to leave, and it has not. It votes as usual, but mkectl refuses to add or remove " +
			"nodes.",
		Cure: cureRestart,
		Play: plan.RepairCR,
		Find: func(r *engine.Report) { reportObjects(r, codeCRStatusStale) },
	})
}
