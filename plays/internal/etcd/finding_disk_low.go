package etcd

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "disk-low",
		Severity: plan.Warning,
		Rank:     11,
		Latent:   true,
		Summary:  "the file system under the data of etcd or kine is nearly full",
		Meaning: "It is a warning if free space is below both 10% and 10 GiB, if a copy of the database would not fit, or if free " +
			"inodes are below both 5% and 100,000. It is critical below 64 MiB, which is the size of one log file, below 100 " +
			"free inodes, or once etcd has exited for lack of space.",
		Cure: "Free space there, and delete nothing in etcd's member folder. The member is sound, and needs no replacing.",
		Find: findLowDisks,
	})
}

// walSegment is what etcd allocates at once for its next log file. It panics if it cannot.
const walSegment = 64 << 20

func roomOn(fs cluster.FileSystem, dbSize int64) plan.Severity {
	countsInodes := fs.Inodes > 0
	switch {
	case fs.Size == 0:
		// A file system in memory may have no limit.
	case fs.Free < walSegment, countsInodes && fs.FreeInodes < 100:
		return plan.Critical
	case fs.Free < min(fs.Size/10, 10<<30), fs.Free < dbSize+walSegment, countsInodes && fs.FreeInodes < min(fs.Inodes/20, 100_000):
		return plan.Warning
	}
	return ""
}

// diskIsFull reports whether etcd could not write its next log file on the host.
func diskIsFull(h *cluster.Host) bool {
	return slices.ContainsFunc(h.Vitals.FileSystems, func(fs cluster.FileSystem) bool { return roomOn(fs, 0) == plan.Critical })
}

func findLowDisks(r *engine.Report) {
	for _, h := range r.Examined() {
		died := view.CauseOf(h) == view.NoSpace
		for _, fs := range h.Vitals.FileSystems {
			severity := roomOn(fs, view.DatabaseSize(h))
			if severity == "" {
				continue
			}
			f := r.AboutHost(h, "on %s, %s has %s free of %s", view.NameOf(h), fs.Mount, view.Bytes(fs.Free), view.Bytes(fs.Size))
			if fs.Inodes > 0 && fs.FreeInodes < max(100, fs.Inodes/20) {
				f.Message += fmt.Sprintf(", and %d of %d inodes", fs.FreeInodes, fs.Inodes)
			}
			f.Severity = severity
			f.ByHand("Free space on %s of %s, but delete nothing in etcd's member folder. The member is sound, and needs no replacing.",
				fs.Mount, view.NameOf(h))
			if h.K0s.KeepsNoMember() {
				f.ByHand("Free space on %s of %s, but delete no file of the database, and not its WAL.", fs.Mount, view.NameOf(h))
			}
			if left := leftoversOn(h, fs); len(left) > 0 {
				f.Message += ", and holds " + describeLeftovers(left)
				f.Remedy += " The play cleanup deletes leftovers while the cluster is healthy. Until then, move them to another disk."
			}
			if severity == plan.Critical && died {
				f.Message += "; " + view.DescribeExit(h)
			}
			f.Explains = severity == plan.Critical && (died || !view.Answers(h) && !view.Serves(h))
			if f.Explains {
				thenStart(r, f)
			}
		}
		// The file system that is full may be another than etcd's, or be full only by a user's quota.
		if died && !diskIsFull(h) {
			f := r.AboutHost(h, "%s", view.DescribeExit(h))
			f.Severity = plan.Critical
			f.Explains = true
		}
	}
}
