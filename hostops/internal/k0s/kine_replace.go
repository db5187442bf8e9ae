package k0s

import (
	"compress/gzip"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/database"
	"muster/hostops/internal/delivery"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	change.Register(buildDatabase)
	change.Register(placeDatabase)
}

//go:embed kine_replace.sh
var replaceScript string

func buildDatabase(ctx context.Context, h *change.Host, o op.BuildDatabase) (op.Result, error) {
	built, err := stageDatabase(ctx, h, o)
	if err != nil || o.File == "" {
		return op.Result{Change: op.Harmless}, op.Blocked(err)
	}
	detail := fmt.Sprintf("it has %s, and begins at revision %d", humanize.IBytes(uint64(max(0, built.Size))), built.Revision)
	return op.Result{Change: op.Harmless, Detail: detail}, nil
}

func stageDatabase(ctx context.Context, h *change.Host, o op.BuildDatabase) (built database.Checked, err error) {
	staging := op.DatabaseStaging(o.File, o.Files.K0s.DataDir)
	if !path.IsAbs(staging) {
		return built, fmt.Errorf("%q is not a folder for a database", staging)
	}
	work, err := backup.NewWorkspace()
	if err != nil {
		return built, err
	}
	defer func() { err = errors.Join(err, work.Close()) }()
	build, beside := buildFromHost, backup.Files{}
	if o.Files.Snapshot != nil {
		build = buildFromArchive
	}
	if built, err = build(ctx, h, o, work, beside); err != nil {
		return built, err
	}
	for _, folder := range []string{staging, op.UploadFolder} {
		if err := h.CheckRoom(ctx, folder, change.NeededKiB(built.Size)); err != nil {
			return built, err
		}
	}
	beside["mark"] = &backup.File{Mode: 0o600, Data: fmt.Appendln(nil, o.Mark, built.Size)}
	return built, rebuild.Stage(ctx, h, staging, work, beside)
}

// buildFromArchive adds the PKI to the files that go beside the database.
func buildFromArchive(
	ctx context.Context, h *change.Host, o op.BuildDatabase, work *backup.Workspace, beside backup.Files,
) (built database.Checked, err error) {
	db, contents, err := rebuild.OpenPlanned(ctx, h, o.Files.Snapshot, nil)
	if err != nil {
		return built, err
	}
	defer db.Close()
	if files, err := compareFiles(ctx, h.Session, o.Files, contents); err != nil {
		return built, err
	} else if files.WrongKey != "" {
		return built, errors.New(files.WrongKey)
	}
	beside.Put(backup.PKIFolder, contents.Files.Below(backup.PKIFolder))
	if o.File == "" {
		return built, nil
	}
	old, release := db.SQLite()
	defer release()
	revision := backup.RestoredRevision(contents.Database.Revision)
	return work.Rewrite(old, database.Rewrite{Mark: o.Mark, Revision: revision, Drop: endsWithOldCluster})
}

// buildFromHost adds a description of the old files, by which a later write to them is noticed before they are replaced.
func buildFromHost(
	ctx context.Context, h *change.Host, o op.BuildDatabase, work *backup.Workspace, beside backup.Files,
) (built database.Checked, err error) {
	found, err := h.Call(ctx, change.FileLimit, "describe_source", script.Job{
		Inputs: script.Inputs{"database": o.File}, Privileged: replaceScript,
	})
	if err != nil {
		return built, err
	}
	source := found["describe_source"].Stdout
	beside["source"] = &backup.File{Mode: 0o600, Data: source}
	for _, suffix := range []string{"", "-wal", "-journal"} {
		if suffix != "" && !strings.Contains(string(source), "="+suffix) {
			continue
		}
		err := h.Session.Pipe(ctx, etcd.StreamLimit, op.Argv{"gzip", "-1", "-c", o.File + suffix}, func(r io.Reader) error {
			unzipped, err := gzip.NewReader(r)
			if err != nil {
				return err
			}
			return work.TakeOld(suffix, unzipped)
		})
		if err != nil {
			return built, err
		}
	}
	switch old, err := work.OldDatabase().Check(); {
	case errors.Is(err, database.ErrDamaged):
		return built, fmt.Errorf("%w; restore a backup", err)
	case err != nil:
		return built, err
	case o.Origin != "" && old.Origin != "" && old.Origin != o.Origin:
		return built, errors.New("its database has another kube-system than when the plan was made")
	default:
		return work.Rewrite(work.OldDatabase(), database.Rewrite{Mark: o.Mark, Revision: old.Revision})
	}
}

func placeDatabase(ctx context.Context, h *change.Host, o op.PlaceDatabase) (op.Result, error) {
	staging := op.DatabaseStaging(o.File, o.DataDir)
	if err := script.CheckWords(append([]string{staging, o.DataDir}, o.SetAside...)); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	commands := script.Commands{"run_disable": {"true"}, "run_enable": {"true"}}
	if o.Enabled {
		commands = script.Commands{"run_disable": o.Service.Disable(), "run_enable": o.Service.Enable()}
	}
	found, err := h.Call(ctx, delivery.DiskLimit, "place_database", script.Job{
		Inputs: script.Inputs{
			"staging": staging, "database": o.File, "data_dir": o.DataDir, "database_mark": fmt.Sprint(o.Mark),
			"compacted_record": compactedRecord, "restored_record": rebuild.RestoredRecord,
			"paths": strings.Join(o.SetAside, "\n"), "stamp": change.Stamp(),
		},
		Commands:   commands,
		Privileged: change.FilesScript + rebuild.UntouchedScript + replaceScript,
	})
	return op.Result{Detail: change.DescribeKept(found["place_database"])}, err
}
