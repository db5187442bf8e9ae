package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/plays/internal/view"
)

// A database is a member's file, as its status describes it.
type database cluster.Status

func databaseOf(m *view.Member) database {
	if m == nil || m.Host == nil {
		return database{}
	}
	return database(m.Host.Etcd.Status)
}

func (d database) known() bool { return d.DBSizeInUse > 0 }

// free is what a defragmentation would give back.
func (d database) free() int64 { return d.DBSize - d.DBSizeInUse }

// fills reports whether a size is at least so many hundredths of the quota.
func (d database) fills(size, percent int64) bool {
	return d.DBQuota > 0 && size >= d.DBQuota/100*percent
}

const (
	// nearQuota is the share from which db-near-quota is reported.
	nearQuota = 80
	// full is the share from which an alarm that was disarmed would soon be raised again.
	full = 90
)

func (d database) worthDefragmenting() bool { return d.free() >= max(1<<20, d.DBSize/10) }

func (d database) String() string {
	text := fmt.Sprintf("its database has %s, of which %s are in use", view.Bytes(d.DBSize), view.Bytes(d.DBSizeInUse))
	if d.DBQuota > 0 {
		text += ", and the quota is " + view.Bytes(d.DBQuota)
	}
	return text
}
