package op

import (
	"path"

	"muster/cluster"
)

// DatabaseStaging is where a new SQLite file waits: beside the old one, so that a rename puts it in place.
// Where the database is not on the host, only the PKI waits, in the data directory.
func DatabaseStaging(file, dataDir string) string {
	if file == "" {
		return StagingFolder(dataDir)
	}
	return StagingFolder(path.Dir(file))
}

// BuildDatabase makes a SQLite file without history, and leaves it in the host's [DatabaseStaging].
// It is [Harmless], and any failure is [ErrBlocked].
//
// The data is the snapshot's or, without one, that of the stopped kine.
type BuildDatabase struct {
	// Files has the snapshot, and says which keys the data will meet.
	Files RestoreFiles
	File  string
	Mark  cluster.DatabaseMark
	// Origin, if set, is the kube-system that the stopped kine's data must have.
	Origin cluster.UID
}

func (o BuildDatabase) Text() string {
	staging := Argv{DatabaseStaging(o.File, o.Files.K0s.DataDir)}
	switch {
	case o.File == "":
		return describe("send the PKI of %s to %s", Argv{o.Files.Snapshot.String()}, staging)
	case o.Files.Snapshot != nil:
		return describe("read %s; on the machine that runs muster, compact it and raise its revision; send the result to %s",
			Argv{o.Files.Snapshot.String()}, staging)
	}
	return describe("copy %s and its WAL to the machine that runs muster; check and compact it there; send the result to %s",
		Argv{o.File}, staging)
}

// PlaceDatabase sets kine's files aside, and puts what [BuildDatabase] has staged in their place.
// The PKI of a backup goes only where the host has none after SetAside.
type PlaceDatabase struct {
	File, DataDir string
	Mark          cluster.DatabaseMark
	SetAside      []string
	// Enabled is set if the Service would start at boot. It is then disabled for the moment in which there is no database.
	Service Service
	Enabled bool
}

func (o PlaceDatabase) Text() string {
	staging := DatabaseStaging(o.File, o.DataDir)
	if o.File == "" {
		return Argv{"mv", path.Join(staging, "pki"), o.DataDir}.String()
	}
	return Argv{"mv", path.Join(staging, "state.db"), o.File}.String() + " " +
		describe("after the old file and its WAL are moved to %s", Argv{o.File + ".muster-TIME"})
}
