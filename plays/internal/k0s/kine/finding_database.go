package kine

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

const (
	codeBloated           plan.Code = "db-bloated"
	codeWALLarge          plan.Code = "wal-large"
	codeCompactionFailing plan.Code = "compaction-failing"
)

const (
	// largeFile is many times what a site's objects and five minutes of their history take.
	largeFile = 512 << 20
	// largeWAL is 64 times the size at which SQLite makes a checkpoint.
	largeWAL = 256 << 20
)

func init() {
	Part.AddChecks(engine.Check{
		Code:     codeCompactionFailing,
		Severity: plan.Warning,
		Rank:     196,
		Latent:   true,
		Summary:  "kine keeps failing to compact its history",
		Meaning: "kine has logged two or more failed compactions in the last half hour, and the last one has failed. The database " +
			"then grows, which makes the next one slower.",
		Cure: "Rebuild the database without its history.",
		Play: plan.Defrag,
		Find: func(r *engine.Report) { report(r, codeCompactionFailing) },
	}, engine.Check{
		Code:     codeBloated,
		Severity: plan.Warning,
		Rank:     198,
		Latent:   true,
		Summary:  "kine's SQLite file is very large",
		Meaning: "It has over 512 MiB, and more than twice what defrag or restore has last left. kine has no quota, so the file " +
			"grows until the disk is full.",
		Cure: "Rebuild the database without its history and its free pages.",
		Play: plan.Defrag,
		Find: func(r *engine.Report) { report(r, codeBloated) },
	}, engine.Check{
		Code:     codeWALLarge,
		Severity: plan.Warning,
		Rank:     199,
		Latent:   true,
		Summary:  "the write-ahead log of kine's SQLite file is very large",
		Meaning:  "It has over 256 MiB, since some reader has kept checkpoints from finishing. It shrinks only when kine starts.",
		Cure:     "Restart k0s.",
		Play:     plan.Restart,
		Find:     func(r *engine.Report) { report(r, codeWALLarge) },
	})
}

func report(r *engine.Report, code plan.Code) {
	for _, h := range r.Memberless {
		message := faultOf(h, code)
		if message == "" {
			continue
		}
		f := r.AboutHost(h, "%s", message)
		f.Request.Host = ""
		if backend := h.K0s.Kine.Backend; backend != cluster.SQLite {
			f.ByHand("Look for slow queries and locks on the %s server.", backend)
		}
	}
}

// faultOf describes that fault of the host's database, or is empty.
func faultOf(h *cluster.Host, code plan.Code) string {
	switch kine := h.K0s.Kine; {
	case code == codeCompactionFailing && kine.CompactionFailures > 1:
		return fmt.Sprintf("on %s, kine has failed to compact %d times, last with: %s",
			view.NameOf(h), kine.CompactionFailures, kine.CompactionError)
	case code == codeBloated && kine.Size > max(largeFile, 2*kine.CompactedSize),
		code == codeWALLarge && kine.WALSize > largeWAL && kine.Running,
		code == etcd.DBFragmented && etcd.IsFragmented(kine.Size, kine.Free):
		return etcd.DescribeKineFile(h)
	}
	return ""
}
