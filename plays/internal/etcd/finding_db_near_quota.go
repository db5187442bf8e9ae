package etcd

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const DBNearQuota plan.Code = "db-near-quota"

func init() {
	part.AddChecks(engine.Check{
		Code:     DBNearQuota,
		Severity: plan.Warning,
		Rank:     195,
		Latent:   true,
		Summary:  "a member's database is near its quota",
		Meaning: "It has reached 80% of the quota. At the quota, etcd raises NOSPACE and the whole cluster takes no writes. " +
			"The finding names the kinds of object that take the room.",
		Cure: "Defragment. If most of it is in use, delete objects or raise quota-backend-bytes, to 8 GiB at most.",
		Play: plan.Defrag,
		Find: findNearQuota,
	})
}

func findNearQuota(r *engine.Report) {
	for _, m := range r.Members {
		if db := databaseOf(m); db.known() && db.fills(db.DBSize, nearQuota) && !r.HasAlarm(cluster.AlarmNoSpace) {
			explainSize(r.State, r.AboutMember(m, "%s", db), db)
		}
	}
}
