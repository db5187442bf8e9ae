package etcd

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const DBFragmented plan.Code = "db-fragmented"

func init() {
	part.AddChecks(engine.Check{
		Code:     DBFragmented,
		Severity: plan.Info,
		Rank:     295,
		Latent:   true,
		Summary:  "most of a member's database is free pages",
		Meaning:  "Under half of it is in use, and over 100 MiB are free. etcd uses those pages again, but they count against the quota.",
		Cure:     "Defragment at a quiet time.",
		Play:     plan.Defrag,
		Find:     findFragmented,
	})
}

func findFragmented(r *engine.Report) {
	for _, m := range r.Members {
		db := databaseOf(m)
		reportedAlready := db.fills(db.DBSize, nearQuota) || r.HasAlarm(cluster.AlarmNoSpace)
		if db.known() && db.free() > max(100<<20, db.DBSize/2) && !reportedAlready {
			r.AboutMember(m, "%s", db)
		}
	}
}
