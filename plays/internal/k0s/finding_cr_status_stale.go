package k0s

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// CRStatusStale is a finding's code.
const CRStatusStale spec.Code = "cr-status-stale"

func init() {
	addCheck(engine.Check{
		Code:       CRStatusStale,
		Severity:   spec.Warning,
		Rank:       160,
		MKEVerdict: "CR status stale",
		Summary:    "a voter's EtcdMember says that it is not joined",
		Meaning: "Nobody asked the member to leave, and it has not. It votes as usual, but mkectl refuses to add or remove " +
			"nodes.",
		Cure: cureRestart,
		Play: spec.RepairCR,
		Find: func(r *engine.Report) { reportObjects(r, CRStatusStale) },
	})
}
