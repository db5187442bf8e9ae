package backup

import (
	"io"
	"strings"

	"muster/hostops/internal/database"
)

// A Stream writes a member's snapshot to what open returns for its size.
type Stream func(open func(size int64) (io.Writer, error)) error

// Proof is what a backup was found to hold as it was written.
type Proof struct {
	// HasRemovedMembers is set if any member was ever removed from the cluster.
	HasRemovedMembers bool
	// Revision is that of the database.
	Revision int64
	// Incomplete says why the file would not give back a working cluster, though its database is sound.
	Incomplete string
	// Needs is what a restore needs beside the file.
	Needs []string
}

// Write streams an archive of the bundle and the snapshot or, without a bundle, the snapshot alone.
// It then checks the database, of which it keeps a scratch copy in the folder. After an error, discard what was written.
func Write(w io.Writer, bundle *Bundle, stream Stream, folder string) (Proof, error) {
	scratch, err := NewScratch(folder)
	if err != nil {
		return Proof{}, err
	}
	defer scratch.Close()
	if bundle == nil {
		err = stream(func(int64) (io.Writer, error) { return io.MultiWriter(w, scratch), nil })
	} else {
		err = writeArchive(NewWriter(w, bundle.Source.Time), bundle, stream, scratch)
	}
	if err != nil {
		return Proof{}, err
	}
	check := func() (database.Checked, error) { return database.Check(scratch) }
	if bundle != nil && bundle.SnapshotName == KineEntry {
		check = scratch.checkSQLite
	}
	checked, err := check()
	if err != nil {
		return Proof{}, err
	}
	return prove(bundle, checked), nil
}

// WriteFiles writes an archive without a database, for a controller whose data is elsewhere.
func WriteFiles(w io.Writer, bundle *Bundle) (Proof, error) {
	archive := NewWriter(w, bundle.Source.Time)
	if err := archive.addBundle(bundle); err != nil {
		return Proof{}, err
	}
	return prove(bundle, database.Checked{}), archive.Close()
}

func writeArchive(archive *Writer, bundle *Bundle, stream Stream, scratch *Scratch) error {
	if err := archive.addBundle(bundle); err != nil {
		return err
	}
	err := stream(func(size int64) (io.Writer, error) {
		entry, err := archive.Create(bundle.SnapshotName, File{Mode: 0o600}, size)
		return io.MultiWriter(entry, scratch), err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func prove(bundle *Bundle, checked database.Checked) Proof {
	proof := Proof{HasRemovedMembers: len(checked.Removed) > 0, Revision: checked.Revision}
	switch {
	case bundle != nil && len(bundle.Lacks) > 0:
		proof.Incomplete = "it lacks " + strings.Join(bundle.Lacks, ", ")
	case bundle == nil || bundle.EtcdOnly:
		proof.Needs = needsOfBareEtcd(checked)
	default:
		var err error
		if proof.Needs, err = TryKeys(bundle.Source.Named.First((*Named).HoldsKeys), checked.Samples); err != nil {
			proof.Incomplete = err.Error()
		}
		proof.Needs = append(proof.Needs, bundle.Source.Needs()...)
	}
	return proof
}

// needsOfBareEtcd is empty for an etcd that no API server uses.
func needsOfBareEtcd(checked database.Checked) []string {
	if checked.Origin == "" && len(checked.Samples) == 0 {
		return nil
	}
	return []string{"the PKI of the API servers and any keys of theirs for Secrets, which are not on etcd's hosts"}
}
