package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/inventory"
)

// This file is the backup that upgrade takes, and that rollback finds again.

func backupsUnder(stateDir string) string { return filepath.Join(stateDir, "backups") }

// takeBackup returns the file's path.
func takeBackup(ctx context.Context, a *Agent, c inventory.Cluster, o op.TakeBackup) (string, error) {
	all, err := a.Backup(ctx, &inventory.Fleet{Clusters: []inventory.Cluster{c}}, BackupOptions{
		To: o.Folder, EncryptTo: o.EncryptTo, upgradeTo: o.UpgradeTo,
	})
	if err != nil {
		return "", err
	}
	if taken := all.Clusters[0]; taken.Record == nil {
		return "", errors.New(taken.Error)
	}
	return all.Clusters[0].File, nil
}

// withBackupsIn puts the apply's --backups in place of the plan's. The command for the way back then names that folder too.
func (p *Plan) withBackupsIn(folder string) (*Plan, error) {
	if folder == "" {
		return p, nil
	}
	return p.withHops(func(hop *plan.Hop) (err error) {
		hop.Backups, err = filepath.Abs(folder)
		return err
	})
}

// backerUp gives a backup without a folder the one under --state-dir.
func (a *Agent) backerUp(c inventory.Cluster, options ApplyOptions) func(context.Context, op.TakeBackup) (op.Result, error) {
	return func(ctx context.Context, o op.TakeBackup) (op.Result, error) {
		o.Folder = cmp.Or(o.Folder, backupsUnder(options.StateDir))
		file, err := a.backUp(ctx, a, c, o)
		return op.Result{Change: op.Harmless, Detail: file}, op.Blocked(err)
	}
}

// checkBackupFlags makes the folder's path whole, since the plan may be applied from another directory.
func checkBackupFlags(request *plan.Request) (err error) {
	if request.Backups != "" {
		request.Backups, err = filepath.Abs(request.Backups)
	}
	if err != nil || len(request.EncryptTo) == 0 {
		return err
	}
	// The plan holds the keys themselves, so that a reviewer sees who can open the backup.
	_, request.EncryptTo, err = readRecipients(request.EncryptTo)
	return err
}

// findBackupToRollBack gives a rollback the newest backup that an upgrade has taken of the cluster, if there is one.
func findBackupToRollBack(ctx context.Context, request *plan.Request, name cluster.Name, stateDir string) error {
	folder := cmp.Or(request.Backups, backupsUnder(stateDir))
	records, err := ReadBackups(folder)
	if err != nil && (request.Backups != "" || !errors.Is(err, os.ErrNotExist)) {
		return fmt.Errorf("--backups: %w", err)
	}
	i := slices.IndexFunc(records, func(r BackupRecord) bool { return r.Cluster == name && r.UpgradeTo != "" })
	if i < 0 {
		return nil
	}
	path := filepath.Join(folder, records[i].File)
	if sum, err := hashFile(ctx, path); err != nil || sum != records[i].SHA256 {
		return fmt.Errorf("%s is not as its record has it; name an older backup with --snapshot", path)
	}
	request.SnapshotArg, request.UpgradedTo = path, records[i].UpgradeTo
	return nil
}
