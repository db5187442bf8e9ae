package rebuild

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/database"
	"muster/hostops/internal/delivery"
	"muster/internal/op"
)

func init() { change.Register(checkRoomToRebuild) }

func checkRoomToRebuild(ctx context.Context, h *change.Host, o op.CheckRoom) (op.Result, error) {
	var faults []error
	for _, folder := range o.Folders {
		faults = append(faults, h.CheckRoom(ctx, folder, change.NeededKiB(o.DBSize)))
	}
	if o.Uploads {
		faults = append(faults, h.CheckRoom(ctx, op.UploadFolder, change.NeededKiB(o.UploadSize)),
			delivery.CheckPrerequisites(ctx, h, op.Prerequisites{Programs: []string{"tar", "gzip", "mktemp", "sha256sum"}}))
	}
	if o.HereToo {
		faults = append(faults, backup.CheckRoom(max(o.DBSize, o.HereSize)))
	}
	err := cmp.Or(faults...)
	if err == nil {
		err = h.CheckRoutes(ctx, o.Routes)
	}
	if err == nil && o.Survivor != "" {
		err = survivorFitsQuota(ctx, h, o)
	}
	return op.Result{Change: op.Harmless}, op.Blocked(err)
}

// survivorFitsQuota measures what is in use of a database that is as large as its quota.
func survivorFitsQuota(ctx context.Context, h *change.Host, o op.CheckRoom) error {
	db, err := backup.NewScratch("")
	if err != nil {
		return err
	}
	defer db.Close()
	if err := fetchDatabase(ctx, h, o.Survivor, db); err != nil {
		return err
	}
	// The copy may be torn, since etcd may be writing to the file. Damage counts only once etcd has stopped.
	inUse, _ := database.InUse(db)
	return fitsQuota(inUse, o.Quota)
}

func fitsQuota(size, quota int64) error {
	if cluster.FitsQuota(size, quota) {
		return nil
	}
	return fmt.Errorf("the data takes %s even without its history, and etcd's quota is %s; "+
		"raise quota-backend-bytes on every controller, on k0s under spec.storage.etcd.extraArgs",
		humanize.IBytes(uint64(max(0, size))), humanize.IBytes(uint64(max(0, quota))))
}

// QuotaOf reads the value of etcd's quota-backend-bytes. It is 0 if the quota is switched off.
func QuotaOf(setting string) int64 {
	const etcdDefault = 2 << 30
	quota, _ := strconv.ParseInt(setting, 10, 64)
	return max(0, cmp.Or(quota, etcdDefault))
}
