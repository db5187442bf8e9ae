package k0s

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// CRStatusStale is a finding's code.
const CRStatusStale plan.Code = "cr-status-stale"

func init() {
	addCheck(engine.Check{
		Code:       CRStatusStale,
		Severity:   plan.Warning,
		Rank:       160,
		MKEVerdict: "CR status stale",
		Summary:    "a voter's EtcdMember says that it is not joined",
		Meaning: "Nobody asked the member to leave, and it has not. It votes as usual, but mkectl refuses to add or remove " +
			"nodes.",
		Cure: cureRestart,
		Play: plan.RepairCR,
		Find: func(r *engine.Report) { reportObjects(r, CRStatusStale) },
	})
}
