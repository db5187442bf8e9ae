package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"muster/cluster"
	"muster/hostops/internal/database"
)

// A kineFile has kine's columns, and is left open, so that its last writes are in its WAL alone.
type kineFile struct {
	*testing.T
	path string
	conn *sqlite3.Conn
}

func newKineFile(t *testing.T) kineFile {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state.db")
	conn, err := sqlite3.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	must(t, conn.Exec(`PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;
		CREATE TABLE kine (id INTEGER PRIMARY KEY AUTOINCREMENT, name INTEGER, created INTEGER, deleted INTEGER,
			create_revision INTEGER, prev_revision INTEGER, lease INTEGER, value BLOB, old_value BLOB);
		CREATE INDEX by_name ON kine (name, id)`))
	k := kineFile{t, path, conn}
	k.put("compact_rev_key", "")
	for i := range 200 {
		k.put(fmt.Sprint("/registry/configmaps/", i%4), fmt.Sprintf("%02000d", i))
	}
	k.put("/registry/secrets/login", "k8s:enc:aescbc:v1:first:sealed")
	must(t, conn.Exec("PRAGMA wal_checkpoint(TRUNCATE)"))
	return k
}

// put deletes the key if the value is "deleted".
func (k kineFile) put(name, value string) {
	must(k.T, k.conn.Exec(fmt.Sprintf("INSERT INTO kine VALUES (NULL, %s, 0, %s, 0, 0, 0, %s, NULL)",
		sqlite3.Quote(name), sqlite3.Quote(value == "deleted"), sqlite3.Quote([]byte(value)))))
}

func (k kineFile) read(suffix string) []byte {
	content, err := os.ReadFile(k.path + suffix)
	must(k.T, err)
	return content
}

func rowsOf(t *testing.T, path, query string) (rows []string) {
	t.Helper()
	conn, err := sqlite3.Open(path)
	must(t, err)
	statement, _, err := conn.Prepare(query)
	must(t, err)
	for statement.Step() {
		rows = append(rows, statement.ColumnText(0))
	}
	must(t, statement.Close(), conn.Close())
	return rows
}

func writeKine(content []byte, folder string) ([]byte, Proof, error) {
	var file bytes.Buffer
	bundle := &Bundle{Source: Source{Backend: cluster.SQLite, Time: time.Now()}, Files: Files{}, SnapshotName: KineEntry}
	proof, err := Write(&file, bundle, func(open func(int64) (io.Writer, error)) error {
		w, err := open(int64(len(content)))
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	}, folder)
	return file.Bytes(), proof, err
}

func TestABackupOfKineIsProvenAsOneOfEtcdIs(t *testing.T) {
	file, proof, err := writeKine(newKineFile(t).read(""), t.TempDir())
	if must(t, err); proof.Revision != 202 || !strings.Contains(proof.Incomplete, "aescbc") {
		t.Errorf("the archive has no key for its Secret, and the proof is %+v", proof)
	}
	_, contents, err := open(t, &Opener{}, file)
	if must(t, err); contents.Backend != cluster.SQLite || contents.Database.Revision != 202 || len(contents.Database.Samples) != 2 {
		t.Errorf("it opens as %+v", contents)
	}
}

func TestNoSQLiteFileWithALostPageIsBackedUpOrRestored(t *testing.T) {
	t.Parallel()
	const page = 4096
	whole := newKineFile(t).read("")
	spoilt := [][]byte{whole[:len(whole)-page], whole[:len(whole)/2], whole[:50]}
	for at := 0; at < len(whole); at += page * (1 + at/page/4) {
		spoilt = append(spoilt, slices.Concat(whole[:at], make([]byte, page), whole[at+page:]))
	}
	for i, content := range spoilt {
		_, _, errWrite := writeKine(content, t.TempDir())
		_, _, errOpen := open(t, &Opener{}, archiveOf(t, KineEntry, string(content)))
		if !errors.Is(errWrite, database.ErrDamaged) || !errors.Is(errOpen, database.ErrDamaged) {
			t.Errorf("copy %d: %v, %v", i, errWrite, errOpen)
		}
	}
}

func TestAFileWithoutDataPassesOnlyWhereItSaysThatTheDataIsElsewhere(t *testing.T) {
	for backend, opens := range map[cluster.Backend]bool{"postgres": true, cluster.SQLite: false, "": false} {
		var file bytes.Buffer
		_, err := WriteFiles(&file, &Bundle{Source: Source{Backend: backend}, Files: Files{}})
		must(t, err)
		if _, contents, err := open(t, &Opener{}, file.Bytes()); (err == nil) != opens || opens && contents.Backend != backend {
			t.Errorf("%q gives %+v, %v", backend, contents, err)
		}
	}
	if _, _, err := open(t, &Opener{}, newKineFile(t).read("")); err == nil || !strings.Contains(err.Error(), "bare SQLite") {
		t.Error(err)
	}
}

func TestARewriteKeepsThePresentValuesWithThoseInTheWALAndNoHistory(t *testing.T) {
	k := newKineFile(t)
	k.put("/registry/configmaps/0", "only in the WAL")
	k.put("/registry/configmaps/1", "deleted")
	must(t, k.conn.Exec("CREATE TRIGGER spoil BEFORE DELETE ON kine BEGIN SELECT RAISE(FAIL, 'planted'); END"))
	work, err := NewWorkspace()
	must(t, err)
	defer work.Close()
	for _, suffix := range []string{"", "-wal"} {
		must(t, work.TakeOld(suffix, bytes.NewReader(k.read(suffix))))
	}
	old, err := work.OldDatabase().Check()
	must(t, err)
	drop := func(key string, _ []byte) bool { return key == "/registry/configmaps/2" }
	built, err := work.Rewrite(work.OldDatabase(), database.Rewrite{Mark: 77, Revision: old.Revision, Drop: drop})
	must(t, err)

	path := work.path("new/" + newDatabase)
	got := rowsOf(t, path, "SELECT concat_ws(' ', id, prev_revision, name, ltrim(value, '0')) FROM kine")
	want := []string{
		"201 0 /registry/configmaps/3 199", "202 0 /registry/secrets/login k8s:enc:aescbc:v1:first:sealed",
		"203 0 /registry/configmaps/0 only in the WAL", "206 204 compact_rev_key",
	}
	if !slices.EqualFunc(got, want, func(a, b string) bool { return strings.TrimSpace(a) == b }) {
		t.Errorf("the rows are %q", got)
	}
	if schema := rowsOf(t, path, "SELECT name FROM sqlite_schema"); !slices.Equal(schema, []string{"kine", "sqlite_sequence", "by_name"}) {
		t.Errorf("the schema has %q", schema)
	}
	content, err := os.ReadFile(path)
	if mark, free := database.ReadSQLiteHeader(content); err != nil || mark != 77 || free != 0 || built.Size*10 > old.Size {
		t.Errorf("the mark is %d, and %d of %d bytes are left: %v", mark, built.Size, old.Size, err)
	}
}

func TestFreePagesAreReadFromTheHeader(t *testing.T) {
	k := newKineFile(t)
	must(t, k.conn.Exec("DELETE FROM kine; PRAGMA wal_checkpoint(TRUNCATE)"))
	content := k.read("")
	if _, free := database.ReadSQLiteHeader(content); free*10 < int64(len(content))*9 || free >= int64(len(content)) {
		t.Errorf("%d of %d bytes are free", free, len(content))
	}
}

func TestARestoredRevisionIsAboveThatOfTheBackupAndOfAnEarlierRestore(t *testing.T) {
	earlier := time.Now().Add(-time.Second).UnixMicro()
	for _, seen := range []int64{1, earlier, earlier * 2} {
		if got := RestoredRevision(seen); got <= max(seen, earlier) {
			t.Errorf("%d gives %d", seen, got)
		}
	}
}
