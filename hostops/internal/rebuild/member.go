package rebuild

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/database"
	"muster/hostops/internal/delivery"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(buildMember) }

//go:embed member.sh
var memberScript string

func buildMember(ctx context.Context, h *change.Host, o op.BuildMember) (op.Result, error) {
	member, err := stageMember(ctx, h, o)
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	return op.Result{Change: op.Harmless, Detail: fmt.Sprintf("it begins at revision %d", member.Revision)}, nil
}

func stageMember(ctx context.Context, h *change.Host, o op.BuildMember) (member backup.Member, err error) {
	if err := prepareDataDir(ctx, h, o.EtcdDir, ""); err != nil {
		return member, err
	}
	db, contents, err := dataToBuildFrom(ctx, h, o)
	if err != nil {
		return member, err
	}
	defer db.Close()
	d := distributions[o.Files.Distribution]
	files, err := d.Compare(ctx, h.Session, o.Files, contents)
	if err != nil {
		return member, err
	} else if files.WrongKey != "" {
		return member, errors.New(files.WrongKey)
	}
	work, err := backup.NewWorkspace()
	if err != nil {
		return member, err
	}
	defer func() { err = errors.Join(err, work.Close()) }()
	if member, err = work.BuildMember(db, contents.Database.Summary, o, d.Drops); err != nil {
		return member, err
	}
	if err := fitsQuota(member.Size, files.Quota); err != nil {
		return member, err
	}
	beside := backup.Files{}
	for _, folder := range d.PlacedIfAbsent {
		beside.Put(folder, contents.Files.Below(folder))
	}
	return member, Stage(ctx, h, op.StagingFolder(o.EtcdDir), work, beside)
}

// Stage sends what was built in the workspace, and some files beside it, to a folder that appears only once it is whole.
func Stage(ctx context.Context, h *change.Host, folder string, work *backup.Workspace, beside backup.Files) error {
	inputs := script.Inputs{"staging": folder, "owners": delivery.OwnersOf(beside)}
	err := script.Connect(ctx, func(_ context.Context, w io.Writer) error { return work.Pack(w, beside) },
		func(ctx context.Context, r io.Reader) (err error) {
			inputs["upload"], inputs["sum"], err = h.Session.Upload(ctx, etcd.StreamLimit, r)
			return err
		})
	if err == nil {
		_, err = h.Call(ctx, delivery.DiskLimit, "stage_upload", script.Job{Inputs: inputs, Privileged: delivery.UploadScript})
	}
	return err
}

// dataToBuildFrom returns a database that was checked, in a scratch file that the caller must close.
func dataToBuildFrom(ctx context.Context, h *change.Host, o op.BuildMember) (*backup.Scratch, *backup.Contents, error) {
	if o.Files.Snapshot != nil {
		return OpenPlanned(ctx, h, o.Files.Snapshot, nil)
	}
	db, err := backup.NewScratch("")
	if err != nil {
		return nil, nil, err
	}
	checked, err := fetchReplayed(ctx, h, o, db)
	if err != nil {
		db.Close()
	}
	// A recovery changes no key, and a cluster with some unreadable objects is better than one that stays stopped.
	checked.Samples = slices.DeleteFunc(checked.Samples, func(s database.Sample) bool { return !s.IsSecret() })
	return db, &backup.Contents{Database: checked}, err
}

// etcdHasEnded is the exit status of replay_copy if the copy was made, and etcd has then exited on it.
const etcdHasEnded = 3

// fetchReplayed brings the database of the host's stopped member here, with all of its log applied.
// Its error suggests another survivor only if etcd or the check has found fault with the data, since any other has fewer writes.
func fetchReplayed(ctx context.Context, h *change.Host, o op.BuildMember, db *backup.Scratch) (checked database.Checked, err error) {
	patch, err := etcd.CommitPatch(ctx, h.Session, o.EtcdDir, o.Own)
	if err != nil {
		return checked, err
	}
	folder := path.Join(o.EtcdDir, "muster-copy")
	job := script.Job{Privileged: memberScript, Inputs: script.Inputs{
		"copy": folder, "etcd_dir": o.EtcdDir, "etcd": o.Program,
		"patch": base64.StdEncoding.EncodeToString(patch.Record), "patch_file": patch.File, "patch_block": strconv.FormatInt(patch.Offset/8, 10),
	}}
	defer func() {
		_, errDelete := h.Call(ctx, delivery.DiskLimit, "delete_copy", job)
		err = cmp.Or(err, errDelete)
	}()
	if found, err := h.Call(ctx, delivery.DiskLimit, "replay_copy", job); found["replay_copy"].Exit == etcdHasEnded {
		return checked, fmt.Errorf("etcd does not start on a copy of its data: %w; "+
			"only if that speaks of damage, choose another survivor with --member", err)
	} else if err != nil {
		return checked, fmt.Errorf("its data could not be copied, which says nothing against that data: %w", err)
	}
	if err := fetchDatabase(ctx, h, folder, db); err != nil {
		return checked, err
	}
	switch checked, err = database.Check(db); {
	case errors.Is(err, database.ErrDamaged):
		err = fmt.Errorf("%w; choose another survivor with --member, or use restore", err)
	case err == nil && checked.Index < patch.Committed:
		// An etcd that dies as it stops leaves its last batch out.
		err = fmt.Errorf("the copy has applied the log up to %d, and not up to %d", checked.Index, patch.Committed)
	}
	return checked, err
}

// fetchDatabase copies the database file of an etcd data directory from the host.
func fetchDatabase(ctx context.Context, h *change.Host, etcdDir string, db *backup.Scratch) error {
	return h.Session.Pipe(ctx, etcd.StreamLimit, op.Argv{"cat", path.Join(etcdDir, "member/snap/db")}, db.Fill)
}
