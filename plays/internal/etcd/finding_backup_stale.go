package etcd

import (
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	addCheck(engine.Check{
		Code:     "backup-stale",
		Severity: plan.Warning,
		Rank:     265,
		Latent:   true,
		Summary:  "there is no recent backup",
		Meaning: "The folder given to `audit --backups` has no complete backup of this cluster that is younger than " +
			"--backup-max-age, which is 26 hours unless set. A backup with another etcd CA does not count, whatever its name.",
		Cure: "Run `muster backup --to` that folder, and find out why the scheduled backup did not.",
		Find: findStaleBackup,
	})
}

func findStaleBackup(r *engine.Report) {
	if r.Backups == nil || len(r.DataHosts) == 0 {
		return
	}
	own := slices.DeleteFunc(slices.Clone(r.Backups.Found), func(b plan.Backup) bool { return !r.TrustsCA(b.CA) })
	if len(own) == 0 {
		r.AboutCluster("the folder has no backup of this cluster")
		return
	}
	newest := slices.MaxFunc(own, func(a, b plan.Backup) int { return a.Time.Compare(b.Time) })
	if age := r.Backups.Now.Sub(newest.Time); age > r.Backups.MaxAge {
		r.AboutCluster("the newest backup was taken on %s, and is %s old", view.Date(newest.Time), view.Span(age))
	}
}
