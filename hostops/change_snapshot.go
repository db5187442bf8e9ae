package hostops

import (
	"context"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
)

// neededKiB leaves a margin: the disk may be etcd's own, which must not be filled.
func neededKiB(dbSize int64) string { return strconv.FormatInt((2*dbSize+256<<20)>>10, 10) }

// Snapshot saves etcd's database at path on the host, for root alone, and
// returns its SHA-256. A sound one that is only minutes old is kept instead,
// so that a run that resumes does not take it twice.
func (c *Changer) Snapshot(ctx context.Context, host cluster.Host, path string) (sum string, kept bool, err error) {
	byCurl := host.Etcd.Access == cluster.AccessCurl
	size := host.Etcd.Status.DBSize
	if !byCurl {
		// `k0s backup` holds a copy and an archive of it while the snapshot is written.
		size += size / 2
	}
	found, err := c.change(ctx, host, 10*time.Minute,
		inputs{"path": path, "needed_kib": neededKiB(size), "keep_seconds": "600", "by_curl": yes(byCurl)},
		snapshotScript+"change() { ask snapshot snapshot; }")
	outcome, sum, _ := strings.Cut(found.line("snapshot", 0), " ")
	return sum, outcome == "kept", result(found, err, "snapshot")
}
