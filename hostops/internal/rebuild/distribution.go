// Package rebuild carries out recover and restore on a host: it opens a backup, builds the first member of a new
// cluster, puts that in place, tells a learner of its peers, and verifies the result.
// Each distribution registers what it does differently.
package rebuild

import (
	"context"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// A Distribution is what one kind of control plane adds to etcd's data. Only Compare is required.
type Distribution struct {
	// Compare works out what an archive changes on a host, and changes nothing. The contents are empty in recover.
	Compare func(context.Context, *script.Session, op.RestoreFiles, *backup.Contents) (*Difference, error)
	// Describe adds to a snapshot what the files of its archive say.
	Describe func(*cluster.Snapshot, *backup.Contents)
	// Drops picks the keys that the new cluster is not to have.
	Drops func(key string, value []byte) bool
	// PlacedIfAbsent are the folders of an archive that are sent with a new member. The host takes those that it lacks.
	PlacedIfAbsent []string
	// KeepsFilesInEtcdDir is set if the files that a restore replaces are kept in etcd's data directory.
	// That directory is then made first, so that it gets the mode that etcd wants.
	KeepsFilesInEtcdDir bool
	// SetInitialCluster edits the text of the file that has etcd's settings.
	SetInitialCluster func([]byte, op.SetInitialCluster) ([]byte, error)
	// Bundle reads the files of a peer that stands in for an archive.
	Bundle func(context.Context, *script.Session) (*backup.Bundle, error)
}

// distributions is written only while packages are initialized.
var distributions = map[cluster.Distribution]Distribution{}

// Register makes a distribution known to this package. Call it from init.
func Register(name cluster.Distribution, d Distribution) { distributions[name] = d }
