package etcd

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(snapshot) }

//go:embed snapshot.sh
var snapshotScript string

const snapshotLimit = 10 * time.Minute

// snapshot keeps a valid one from the last ten minutes, so that a run that resumes does not take it twice.
func snapshot(ctx context.Context, h *change.Host, o op.Snapshot) (op.Result, error) {
	inputs := script.Inputs{"path": o.Path, "keep_seconds": "600", "archive_member": ""}
	source := withCurlOptions(o.Curl(), snapshotLimit)
	size := o.DBSize
	if o.Backup != nil {
		inputs["archive_member"] = op.BackupMember
		source = o.Backup
		// A backup holds a copy and an archive of it while the snapshot is written.
		size += size / 2
	}
	inputs["needed_kib"] = change.NeededKiB(size)
	found, err := h.Call(ctx, snapshotLimit, "save_snapshot", script.Job{
		Inputs:     inputs,
		Commands:   script.Commands{"run_source": source},
		Privileged: change.FilesScript + snapshotScript,
	})
	if err != nil {
		return op.Result{}, op.Blocked(err)
	}
	var outcome, sum string
	_, _ = fmt.Sscan(found.Fact("save_snapshot"), &outcome, &sum)
	result := op.Result{Change: op.Harmless, Detail: fmt.Sprintf("%s, SHA-256 %s", o.Path, sum)}
	if outcome == "kept" {
		result.Change = op.AlreadyDone
	}
	return result, nil
}
