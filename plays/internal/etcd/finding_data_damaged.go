package etcd

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const DataDamaged plan.Code = "data-damaged"

func init() {
	part.AddChecks(engine.Check{
		Code:     DataDamaged,
		Severity: plan.Critical,
		Rank:     14,
		Summary:  "etcd cannot start because its data is damaged",
		Meaning: "The member's database, snapshot or write-ahead log cannot be read, or they do not fit each other. No restart " +
			"helps. The other members have all the data, as long as they have quorum.",
		Cure: "Have the host rejoin: its files are set aside, and it gets a fresh copy from the others. Check its disk too.",
		Play: plan.Rejoin,

		ForbidsReboot: engine.OfItsHost,
		Find:          func(r *engine.Report) { reportFailing(r, view.DamagedData) },
	})
}
