package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const DBFragmented plan.Code = "db-fragmented"

func init() {
	part.AddChecks(engine.Check{
		Code:     DBFragmented,
		Severity: plan.Info,
		Rank:     295,
		Latent:   true,
		Summary:  "most of a database is free pages",
		Meaning:  "Under half of it is in use, and over 100 MiB are free. They are used again, but count against disk and quota.",
		Cure:     "Defragment at a quiet time.",
		Play:     plan.Defrag,
		Find:     findFragmented,
	})
}

func findFragmented(r *engine.Report) {
	for _, m := range r.Members {
		db := databaseOf(m)
		reportedAlready := db.fills(db.DBSize, nearQuota) || r.HasAlarm(cluster.AlarmNoSpace)
		if db.known() && IsFragmented(db.DBSize, db.free()) && !reportedAlready {
			r.AboutMember(m, "%s", db)
		}
	}
	for _, h := range r.Memberless {
		if IsFragmented(h.K0s.Kine.Size, h.K0s.Kine.Free) {
			r.AboutHost(h, "%s", DescribeKineFile(h))
		}
	}
}

// IsFragmented reports whether a file of that size has so many free bytes that a defrag is worth its pause.
func IsFragmented(size, free int64) bool { return free > max(100<<20, size/2) }

// DescribeKineFile gives the sizes of the host's SQLite file.
func DescribeKineFile(h *cluster.Host) string {
	kine := h.K0s.Kine
	return fmt.Sprintf("on %s, %s has %s, of which %s are free pages, and its WAL has %s",
		view.NameOf(h), kine.File, view.Bytes(kine.Size), view.Bytes(kine.Free), view.Bytes(kine.WALSize))
}
