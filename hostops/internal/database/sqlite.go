package database

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/ioutil"
	"github.com/ncruces/go-sqlite3/vfs/readervfs"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// A SQLiteFile is a database of kine, as a URI that SQLite opens.
type SQLiteFile string

// SQLiteIn makes a file without a WAL readable until release is called.
func SQLiteIn(content *io.SectionReader) (file SQLiteFile, release func()) {
	name := rand.Text()
	readervfs.Create(name, ioutil.NewSizeReaderAt(content))
	return SQLiteFile("file:" + name + "?vfs=reader"), func() { readervfs.Delete(name) }
}

// SQLiteAt is a file on this machine. SQLite applies the WAL that lies beside it.
func SQLiteAt(path string) SQLiteFile {
	return SQLiteFile((&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path)}).String())
}

// open keeps SQLite from writing temporary files, which would hold Secrets, and from needing shared memory for a WAL.
func (f SQLiteFile) open() (*sqlite3.Conn, error) {
	conn, err := sqlite3.Open(string(f))
	if err != nil {
		return nil, err
	}
	if err := conn.Exec("PRAGMA locking_mode=EXCLUSIVE; PRAGMA temp_store=MEMORY; PRAGMA trusted_schema=OFF"); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func eachRow(conn *sqlite3.Conn, query string, visit func(*sqlite3.Stmt) error) error {
	rows, _, err := conn.Prepare(query)
	if err != nil {
		return err
	}
	for err == nil && rows.Step() {
		err = visit(rows)
	}
	// Close also returns the error of the last step.
	return errors.Join(err, rows.Close())
}

// Check has SQLite verify every page and every index, and then reads every row. As with etcd, a changed byte within a value passes.
func (f SQLiteFile) Check() (Checked, error) {
	c, err := f.check()
	if errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.ERROR) {
		err = damaged("%s", script.Printable(err.Error()))
	}
	return c, err
}

func (f SQLiteFile) check() (c Checked, err error) {
	conn, err := f.open()
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	err = eachRow(conn, "PRAGMA integrity_check(1)", func(row *sqlite3.Stmt) error {
		if verdict := row.ColumnText(0); verdict != "ok" {
			return damaged("%s", script.LastLine([]byte(verdict)))
		}
		return nil
	})
	if err != nil {
		return c, err
	}
	samples := newSampler()
	err = eachRow(conn, "SELECT id, name, deleted, value FROM kine ORDER BY id", func(row *sqlite3.Stmt) error {
		r := record{revision: row.ColumnInt64(0), key: row.ColumnBlob(1, nil), deleted: row.ColumnBool(2), value: row.ColumnBlob(3, nil)}
		c.note(r, samples)
		return nil
	})
	if c.Samples = samples.present(); err != nil || c.Revision == 0 {
		return c, cmp.Or(err, damaged("it has no rows"))
	}
	err = eachRow(conn, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", func(row *sqlite3.Stmt) error {
		c.Size = row.ColumnInt64(0)
		return nil
	})
	return c, err
}

// A Rewrite says how [SQLiteFile.Compact] changes a database.
type Rewrite struct {
	Mark cluster.DatabaseMark
	// Revision is the one up to which the new file counts as compacted. It must be no lower than that of the old file.
	Revision int64
	// Drop, if set, names the keys that are left out.
	Drop func(key string, value []byte) bool
}

// presentRows leaves out kine's record of its last compaction, and the API server's, which some versions of kine cannot parse.
const presentRows = `INSERT INTO main.kine SELECT * FROM old.kine
	WHERE id IN (SELECT max(id) FROM old.kine GROUP BY name) AND deleted = 0
	AND name NOT IN ('compact_rev_key', 'compact_rev_key_apiserver') AND NOT dropped(name, value) ORDER BY id`

// compactionRow sets both revisions: kine takes the highest id for the present one, and prev_revision for the compacted one.
// They differ by two, since kine starts a watch one revision before the one that it is asked for.
const compactionRow = `INSERT INTO main.kine (id, name, created, deleted, create_revision, prev_revision, lease, value, old_value)
	VALUES (%[1]d + 2, 'compact_rev_key', 1, 0, 0, %[1]d, 0, x'', x'')`

// Compact writes a new file with the present value of each key, as kine's own compaction and a VACUUM would leave it.
// A watch from any earlier revision is then told to list again.
func (f SQLiteFile) Compact(path string, rewrite Rewrite) (err error) {
	conn, err := SQLiteAt(path).open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	err = conn.CreateFunction("dropped", 2, sqlite3.DIRECTONLY, func(ctx sqlite3.Context, arg ...sqlite3.Value) {
		ctx.ResultBool(rewrite.Drop != nil && rewrite.Drop(arg[0].Text(), arg[1].RawBlob()))
	})
	statements := []string{
		"PRAGMA journal_mode=OFF", "PRAGMA synchronous=OFF", fmt.Sprintf("PRAGMA application_id=%d", rewrite.Mark), "BEGIN",
	}
	if err = errors.Join(err, conn.Exec("ATTACH "+sqlite3.Quote(string(f))+" AS old")); err != nil {
		return err
	}
	// The schema is that of the kine which wrote the file. A trigger or a view is none of kine's.
	const schema = `SELECT sql, type, name FROM old.sqlite_schema
		WHERE type IN ('table', 'index') AND sql NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY type DESC`
	err = eachRow(conn, schema, func(row *sqlite3.Stmt) error {
		statements = append(statements, row.ColumnText(0))
		if table := row.ColumnText(2); row.ColumnText(1) == "table" && table != "kine" {
			statements = append(statements, fmt.Sprintf("INSERT INTO main.%s SELECT * FROM old.%[1]s", sqlite3.QuoteIdentifier(table)))
		}
		return nil
	})
	for _, statement := range append(statements, presentRows, fmt.Sprintf(compactionRow, rewrite.Revision), "COMMIT") {
		if err == nil {
			// Unlike Exec, this takes only the first statement of a text that comes from the file.
			err = eachRow(conn, statement, func(*sqlite3.Stmt) error { return nil })
		}
	}
	return err
}
