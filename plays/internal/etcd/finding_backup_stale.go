package etcd

import (
	"cmp"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "backup-stale",
		Severity: plan.Warning,
		Rank:     265,
		Latent:   true,
		Summary:  "there is no recent backup",
		Meaning: "The folder or bucket given to --backups has no complete backup of this cluster that is younger than " +
			"--backup-max-age, which is 26 hours unless set. " +
			"A backup with another CA or kube-system does not count, whatever its name. Nor does a file that no longer matches its record.",
		Cure: "Check that --backups names the right place, and take a backup with `muster backup`. " +
			"`muster history --steps` says why one has failed.",
		Find: findStaleBackup,
	})
}

// NewestBackups returns the newest good backup of the cluster, and the newest that no longer matches its record. Either may be zero.
func NewestBackups(s *engine.State) (good, altered plan.Backup) {
	for _, b := range cmp.Or(s.Backups, &plan.Backups{}).Found {
		switch {
		case !isBackupOf(s, b):
		case b.Altered == "" && b.Time.After(good.Time):
			good = b
		case b.Altered != "" && b.Time.After(altered.Time):
			altered = b
		}
	}
	return good, altered
}

// ExpectsBackup reports whether muster should have a backup of the cluster.
// An external etcd is backed up as a cluster of its own.
// A cluster that cannot be reached is expected to have a backup if it has had one before.
func ExpectsBackup(s *engine.State) bool {
	if s.Backups == nil {
		return false
	}
	if len(s.OwnHosts()) == 0 {
		return len(s.Backups.Found) > 0 && isUnread(s)
	}
	return !view.UsesExternalEtcd(s.OwnHosts()[0]) && !isOnAnotherServer(s.OwnHosts()[0].K0s.Kine)
}

func isOnAnotherServer(kine cluster.KineStore) bool { return kine.Backend != "" && kine.File == "" }

func findStaleBackup(r *engine.Report) {
	if r.Backups != nil && len(r.OwnHosts()) > 0 && isOnAnotherServer(r.OwnHosts()[0].K0s.Kine) {
		r.AboutCluster("its data is in %s, which muster cannot back up", r.OwnHosts()[0].K0s.Kine.Backend).
			ByHand("Back that database up with its own tools, and then ignore this finding in the inventory.")
	}
	if !ExpectsBackup(r.State) {
		return
	}
	newest, altered := NewestBackups(r.State)
	var f *engine.Found
	switch age := r.Backups.Now.Sub(newest.Time); {
	case newest.Time.IsZero():
		f = r.AboutCluster("there is no good backup of this cluster")
	case age > r.Backups.MaxAge:
		f = r.AboutCluster("the newest backup was taken on %s, and is %s old", view.Date(newest.Time), view.Span(age))
	default:
		return
	}
	if altered.Time.After(newest.Time) {
		f.Message += "; " + cluster.Printable(altered.Altered) + " no longer matches its record, or cannot be read"
	}
	if slices.ContainsFunc(r.Backups.Found, func(b plan.Backup) bool { return !isBackupOf(r.State, b) && b.Time.After(newest.Time) }) {
		f.Message += "; one under its name has another CA or kube-system, as when a controller was wiped"
	}
}
