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
	"muster/internal/store"
	"muster/inventory"
)

// This file is the backup that upgrade takes, and that rollback finds again.

func backupsUnder(stateDir string) string { return filepath.Join(stateDir, "backups") }

// takeBackup returns the file's path.
func takeBackup(ctx context.Context, a *Agent, c inventory.Cluster, o op.TakeBackup) (string, error) {
	all, err := a.Backup(ctx, &inventory.Fleet{Clusters: []inventory.Cluster{c}}, BackupOptions{
		To: store.Place(o.Place), EncryptTo: o.EncryptTo, Plaintext: o.Plaintext, upgradeTo: o.UpgradeTo,
	})
	if err != nil {
		return "", err
	}
	if taken := all.Clusters[0]; taken.Record == nil {
		return "", errors.New(taken.Error)
	}
	return all.Clusters[0].File, nil
}

// withBackupsIn puts the apply's --backups in place of the plan's. The command for the way back then names that place too.
func (p *Plan) withBackupsIn(place store.Place) (*Plan, error) {
	if place == "" {
		return p, nil
	}
	for _, c := range p.Clusters {
		for _, step := range c.Steps {
			if step.Action == plan.ActionTakeBackup && checkEncryption(place, step.Upgrade.EncryptTo, step.Upgrade.Plaintext) != nil {
				return nil, errors.New("--backups names a bucket, and the plan's backup is not encrypted; " +
					"plan again with --encrypt-to or --plaintext")
			}
		}
	}
	return p.withHops(func(hop *plan.Hop) (err error) {
		hop.Backups, err = store.Abs(string(place))
		return err
	})
}

// backupHandler carries out [op.TakeBackup]. A backup without a place goes to the folder under --state-dir.
func (a *Agent) backupHandler(c inventory.Cluster, options ApplyOptions) func(context.Context, op.TakeBackup) (op.Result, error) {
	return func(ctx context.Context, o op.TakeBackup) (op.Result, error) {
		o.Place = cmp.Or(o.Place, backupsUnder(options.StateDir))
		file, err := a.backUp(ctx, a, c, o)
		return op.Result{Change: op.Harmless, Detail: file}, op.Blocked(err)
	}
}

// checkBackupFlags also makes a folder's path absolute, since the plan may be applied from another directory.
func checkBackupFlags(request *plan.Request) (err error) {
	if request.Backups != "" {
		request.Backups, err = store.Abs(request.Backups)
	}
	if err == nil && request.Play.Takes(plan.FlagEncryptTo) {
		err = checkEncryption(store.Place(request.Backups), request.EncryptTo, request.Plaintext)
	}
	if err != nil || len(request.EncryptTo) == 0 {
		return err
	}
	// The plan holds the keys themselves, so that a reviewer sees who can open the backup.
	_, request.EncryptTo, err = readRecipients(request.EncryptTo)
	return err
}

// findBackupToRollBack gives a rollback the newest backup that an upgrade has taken of the cluster, if there is one.
func (a *Agent) findBackupToRollBack(ctx context.Context, request *plan.Request, name cluster.Name, stateDir string) error {
	catalog, err := ReadCatalog(ctx, store.Place(cmp.Or(request.Backups, backupsUnder(stateDir))), Named(name), a.stores)
	if request.Backups == "" && errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("--backups: %w", err)
	}
	defer catalog.Close()
	backups := catalog.of(name)
	i := slices.IndexFunc(backups, func(b StoredBackup) bool { return b.Record != nil && b.Record.UpgradeTo != "" })
	if i < 0 {
		return nil
	}
	if err := catalog.check(ctx, &backups[i]); err != nil {
		return err
	}
	if backups[i].State != BackupProven {
		return fmt.Errorf("%s is not as its record has it; name an older backup with --snapshot", backups[i].File)
	}
	request.SnapshotArg, request.UpgradedTo = backups[i].File, backups[i].Record.UpgradeTo
	return nil
}
