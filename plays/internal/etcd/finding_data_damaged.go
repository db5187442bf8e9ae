package etcd

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

// DataDamaged is a finding's code.
const DataDamaged spec.Code = "data-damaged"

func init() {
	addCheck(engine.Check{
		Code:     DataDamaged,
		Severity: spec.Critical,
		Rank:     14,
		Summary:  "etcd cannot start because its data is damaged",
		Meaning: "The member's database, snapshot or write-ahead log cannot be read, or they do not fit each other. No restart " +
			"helps. The other members have all the data, as long as they have quorum.",
		Cure: "Have the host rejoin: its files are set aside, and it gets a fresh copy from the others. Check its disk too.",
		Play: spec.Rejoin,

		ForbidsReboot: engine.OfItsHost,
		Find:          func(r *engine.Report) { reportFailing(r, view.DamagedData) },
	})
}
