package backup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"

	"filippo.io/age"

	"muster/cluster"
	"muster/hostops/internal/database"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/internal/store"
)

// ErrUnfinished is wrapped by the error of a drill that has failed on this machine or in the store, and not on the backup.
var ErrUnfinished = errors.New("the drill could not be finished")

// A DrillJob is a stored backup, with what its record says of it.
type DrillJob struct {
	Read         func(read func(io.Reader) error) error
	SHA256       string
	Distribution cluster.Distribution
	// Lacking, if set, describes the files that the distribution needs and the archive does not have.
	Lacking func(*Contents) []string
}

// A Check is one thing that a drill shows.
type Check string

// The checks, in their order.
const (
	checkHash       Check = "hash"
	checkDecryption Check = "decryption"
	checkMember     Check = "member"
	checkFiles      Check = "files"
	checkKeyPairs   Check = "key-pairs"
	checkSecret     Check = "secret"
)

// A CheckResult is a check that has passed, or that was skipped since the backup has nothing to try it on.
type CheckResult struct {
	Check   Check  `json:"check"`
	Skipped bool   `json:"skipped,omitempty"`
	Detail  string `json:"detail"`
}

// Drill is what a backup has shown. It holds no secret.
type Drill struct {
	Checks []CheckResult `json:"checks,omitempty"`
	// Objects are those of the member that was built.
	Objects database.Census `json:"objects,omitempty"`
	// Needs is what a restore needs beside the file.
	Needs []string `json:"needs,omitempty"`
}

func (d *Drill) passed(check Check, format string, args ...any) {
	d.Checks = append(d.Checks, CheckResult{Check: check, Detail: script.Printable(fmt.Sprintf(format, args...))})
}

func (d *Drill) skipped(check Check, why string) {
	d.Checks = append(d.Checks, CheckResult{Check: check, Skipped: true, Detail: why})
}

func unfinished(err error) error { return fmt.Errorf("%w: %w", ErrUnfinished, err) }

// Run ends at the first check that fails.
func (job DrillJob) Run(keys func() ([]age.Identity, error)) (d Drill, err error) {
	db, err := NewScratch("")
	if err != nil {
		return d, unfinished(err)
	}
	defer db.Close()
	contents, err := job.open(&d, db, keys)
	if err == nil {
		err = d.buildMember(db, contents)
	}
	if err == nil {
		err = job.findFiles(&d, contents)
	}
	if err == nil {
		err = d.matchKeyPairs(job.Distribution, contents)
	}
	if err == nil {
		err = d.readSecret(job.Distribution, contents)
	}
	return d, err
}

func (job DrillJob) open(d *Drill, db *Scratch, keys func() ([]age.Identity, error)) (contents *Contents, err error) {
	encrypted := false
	// An opener remembers every file, so each drill has its own.
	opener := &Opener{Keys: func() ([]age.Identity, error) {
		encrypted = true
		return keys()
	}}
	err = job.Read(func(r io.Reader) (err error) {
		contents, err = opener.Open(r, db, nil)
		return err
	})
	switch {
	case errors.Is(err, ErrLocked):
		return nil, err
	case errors.Is(err, ErrNewer), errors.As(err, new(*store.Error)), errors.As(err, new(*fs.PathError)):
		return nil, unfinished(err)
	case err != nil:
		return nil, errors.New(script.Printable(err.Error()))
	case contents.SHA256 != job.SHA256:
		return nil, errors.New("it no longer matches its record")
	}
	d.passed(checkHash, "the file has the SHA-256 of its record")
	if encrypted {
		d.passed(checkDecryption, "the key opens it")
	} else {
		d.skipped(checkDecryption, "it is not encrypted")
	}
	return contents, nil
}

// buildMember builds a member as a restore does, checks its database, and fails unless that has every object of the backup.
func (d *Drill) buildMember(db *Scratch, contents *Contents) (err error) {
	if err := CheckRoom(contents.Database.Size); err != nil {
		return unfinished(err)
	}
	work, err := NewWorkspace()
	if err != nil {
		return unfinished(err)
	}
	defer func() {
		if errClose := work.Close(); err == nil && errClose != nil {
			err = unfinished(errClose)
		}
	}()
	build := work.drillEtcd
	if contents.Backend != "" {
		build = work.drillKine
	}
	before, after, err := build(db, contents.Database)
	switch {
	case errors.Is(err, database.ErrDamaged):
		return fmt.Errorf("a member was built from it, and %w", err)
	case err != nil:
		return unfinished(err)
	case !maps.Equal(before, after):
		return errors.New("a member was built from it, and does not have the same objects")
	}
	d.Objects = after
	d.passed(checkMember, "a new member was built from revision %d, was read whole, and has every object", contents.Database.Revision)
	return nil
}

func (w *Workspace) drillEtcd(db *Scratch, old database.Checked) (before, after database.Census, err error) {
	if before, err = database.Count(db); err != nil {
		return nil, nil, err
	}
	founder := op.Founder{Name: "drill", PeerURL: "https://localhost:2380", Token: rand.Text()}
	if _, err := w.BuildMember(db, old.Summary, op.BuildMember{Founder: founder}, nil); err != nil {
		return nil, nil, err
	}
	built, err := os.Open(w.path(builtDatabase))
	if err != nil {
		return nil, nil, err
	}
	defer built.Close()
	if _, err := database.Check(built); err != nil {
		return nil, nil, err
	}
	after, err = database.Count(built)
	return before, after, err
}

func (w *Workspace) drillKine(db *Scratch, old database.Checked) (before, after database.Census, err error) {
	file, release := db.SQLite()
	defer release()
	if before, err = file.Count(); err != nil {
		return nil, nil, err
	}
	if _, err := w.Rewrite(file, database.Rewrite{Revision: RestoredRevision(old.Revision)}); err != nil {
		return nil, nil, err
	}
	after, err = database.SQLiteAt(w.path("new/" + newDatabase)).Count()
	return before, after, err
}
