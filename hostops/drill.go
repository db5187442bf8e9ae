package hostops

import (
	"fmt"

	"filippo.io/age"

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

// A Driller does on this machine what a restore would, and contacts no host.
type Driller struct {
	keys func() ([]age.Identity, error)
}

// NewDriller fails if a key is named, and cannot be used. ask is nil if nobody is there to give a passphrase.
func NewDriller(keyFiles []string, ask func(prompt string) (string, error)) (*Driller, error) {
	keys, err := backup.ReadKeys(keyFiles, ask)
	if err != nil && len(keyFiles) > 0 {
		return nil, fmt.Errorf("--decrypt-key: %w", err)
	}
	// Having no key is an error only for a backup that is encrypted.
	return &Driller{keys: func() ([]age.Identity, error) { return keys, err }}, nil
}

// Drill returns what was shown before any error.
func (d *Driller) Drill(job DrillJob) (Drill, error) {
	if job.Distribution == cluster.K0s {
		job.Lacking = k0s.LackingIn
	}
	return job.Run(d.keys)
}
