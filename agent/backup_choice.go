package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/internal/store"
	"muster/inventory"
)

// chooseBackup turns a restore with --backups into one with --snapshot. It returns what the plan must say of that choice.
func (a *Agent) chooseBackup(ctx context.Context, request *plan.Request, name cluster.Name) (notes []string, err error) {
	if backupName.MatchString(request.Backups) {
		return nil, fmt.Errorf("%s is one backup, and --backups takes the place of all; name it with --snapshot", request.Backups)
	}
	catalog, err := ReadCatalog(ctx, store.Place(request.Backups), Named(name), a.stores)
	if err != nil {
		return nil, err
	}
	defer catalog.Close()
	backups, which := catalog.of(name), fmt.Sprintf("backup of %s in %s", name, request.Backups)
	if request.Before != "" {
		before, err := plan.ParseMoment(request.Before, time.Now())
		if err != nil {
			return nil, err
		}
		backups = slices.DeleteFunc(backups, func(b StoredBackup) bool { return !b.Time.Before(before) })
		which += " from before " + before.UTC().Format(time.DateTime) + " UTC"
	}
	var passedOver []string
	for i := range backups {
		b := &backups[i]
		if b.isFromTheFuture() && request.Before == "" {
			return nil, fmt.Errorf("%s is dated in the future, so its clock was wrong or this machine's is; "+
				"choose with --before TIME, or name a file with --snapshot", b.File)
		}
		snapshot, fault, err := a.inspectStored(ctx, catalog, b)
		if err != nil {
			return nil, err
		}
		if fault != "" {
			passedOver = append(passedOver, cluster.Printable(fmt.Sprintf("%s is passed over: %s.", b.File, fault)))
			continue
		}
		if err := doubtAbout(b, backups[i+1:]); err != nil {
			return nil, err
		}
		request.Backups, request.Before, request.SnapshotArg, request.Snapshot = "", "", snapshot.Path, snapshot
		notes = []string{cluster.Printable(fmt.Sprintf("%s is the newest good %s.", b.name, which))}
		for _, warning := range firstFew(passedOver) {
			// A script that takes the receipt as JSON is shown no plan.
			a.log.Warn(warning)
			notes = append(notes, "WARNING: "+warning)
		}
		return notes, nil
	}
	err = fmt.Errorf("there is no good %s; `muster backups list` shows what is there, and --snapshot takes any file", which)
	for _, line := range firstFew(passedOver) {
		err = errors.Join(err, errors.New(line))
	}
	return nil, err
}

// inspectStored gives a fault only for what is wrong with the file itself.
// A wrong key, a full disk or a store that fails says nothing against it, and must not send a restore to older data.
func (a *Agent) inspectStored(
	ctx context.Context, catalog *Catalog, b *StoredBackup,
) (snapshot *cluster.Snapshot, fault string, err error) {
	if b.errRead != nil {
		return nil, "", fmt.Errorf("%w; to pass that backup over, use --before", b.errRead)
	} else if b.State != BackupProven {
		return nil, b.fault(), nil
	}
	if snapshot, err = a.InspectSnapshot(ctx, &inventory.Fleet{}, b.File); err != nil {
		return nil, "", err
	}
	if snapshot.Fault == "" && snapshot.SHA256 != b.Record.SHA256 {
		return nil, BackupAltered.Meaning(), nil
	}
	if snapshot.Fault == cluster.SnapshotDamaged {
		return nil, snapshot.Problem, nil
	}
	// A changed byte in the header of an encrypted file reads as a wrong key.
	if snapshot.Fault == cluster.SnapshotLocked {
		err = cmp.Or(catalog.check(ctx, b), b.errRead)
	}
	return snapshot, b.fault(), err
}

// doubtAbout fails if an older backup may be the one that is meant.
func doubtAbout(chosen *StoredBackup, older []StoredBackup) error {
	own := chosen.Record
	for _, b := range older {
		var doubt string
		switch r := b.Record; {
		case b.State != BackupProven:
			continue
		// A record without a kube-system, as those of the first release are, does not show another one.
		case r.CA != own.CA || r.Origin != own.Origin && r.Origin != "" && own.Origin != "":
			doubt = "has another CA or kube-system, so one of them may be of an empty cluster that wiped controllers have founded"
		case r.Revision > own.Revision:
			doubt = "has a higher revision, so the newer may be of an empty cluster, or of the stale side of a recovered one"
		default:
			continue
		}
		return fmt.Errorf("%s is the newest good backup, but the older %s %s; name the one that you mean with --snapshot",
			cluster.Printable(chosen.File), cluster.Printable(b.File), doubt)
	}
	return nil
}

func firstFew(lines []string) []string {
	const few = 5
	if len(lines) <= few {
		return lines
	}
	return append(lines[:few:few], fmt.Sprintf("%d more are passed over.", len(lines)-few))
}
