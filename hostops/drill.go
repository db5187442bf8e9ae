package hostops

import (
	"fmt"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/k0s"
)

type (
	// DrillJob names the backup of a drill.
	DrillJob = backup.DrillJob
	// Drill is what a backup has shown in a drill.
	Drill = backup.Drill
)

var (
	// ErrLocked is wrapped by the error for a backup that the given key does not open.
	ErrLocked = backup.ErrLocked
	// ErrUnfinished is wrapped by each other error of a drill that says nothing against the backup.
	ErrUnfinished = backup.ErrUnfinished
)

// Drill does on this machine what a restore would, and contacts no host. The result has what was shown before any error.
func (d *Dialer) Drill(job DrillJob) (Drill, error) {
	if job.Distribution == cluster.K0s {
		job.Lacking = k0s.LackingIn
	}
	return job.Run(d.backups.Keys)
}

// CheckBackupKey fails if a key was named, and cannot be used.
func (d *Dialer) CheckBackupKey() error {
	if _, err := d.backups.Keys(); err != nil && d.hasBackupKey {
		return fmt.Errorf("--decrypt-key: %w", err)
	}
	return nil
}
