package backup

import (
	"io"
	"os"
	"time"

	"muster/hostops/internal/database"
)

// KineEntry is the database's name in an archive of `k0s backup`.
const KineEntry = "kine-state-backup.db"

// newDatabase is the name of the file that [Workspace.Rewrite] builds, in the archive of [Workspace.Pack].
const newDatabase = "state.db"

// SQLite makes the content readable as a database, until release is called.
func (s *Scratch) SQLite() (file database.SQLiteFile, release func()) {
	return database.SQLiteIn(io.NewSectionReader(s, 0, s.size))
}

func (s *Scratch) checkSQLite() (database.Checked, error) {
	file, release := s.SQLite()
	defer release()
	return file.Check()
}

// OldDatabase is the file that [Workspace.TakeOld] has been given, with its WAL.
func (w *Workspace) OldDatabase() database.SQLiteFile { return database.SQLiteAt(w.path("old.db")) }

// TakeOld stores a SQLite file or, with a suffix such as -wal, one that belongs to it.
func (w *Workspace) TakeOld(suffix string, content io.Reader) error {
	file, err := os.Create(w.path("old.db" + suffix))
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.Close()
}

// Rewrite builds a compacted copy of kine's database, and checks that.
func (w *Workspace) Rewrite(old database.SQLiteFile, rewrite database.Rewrite) (database.Checked, error) {
	path := w.path("new/" + newDatabase)
	if err := os.Mkdir(w.path("new"), 0o700); err != nil {
		return database.Checked{}, err
	}
	if err := old.Compact(path, rewrite); err != nil {
		return database.Checked{}, err
	}
	return database.SQLiteAt(path).Check()
}

// RestoredRevision returns a revision above any that a client has seen. A stopped controller cannot tell which that was.
// So it is the Unix time in microseconds: no kine takes a million writes a second, and the time rises from one restore to the next.
func RestoredRevision(ofBackup int64) int64 {
	if now := time.Now().UnixMicro(); now > ofBackup {
		return now
	}
	return ofBackup + revisionGap
}
