package etcd

import (
	"fmt"
	"strings"
	"time"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "slow-disk",
		Severity: plan.Warning,
		Rank:     197,
		Latent:   true,
		Summary:  "a member's disk is too slow for etcd",
		Meaning: "Only `audit --deep` checks this. More than 1% of the member's fsyncs took over 500 ms, or more than 1% of its " +
			"commits took over 250 ms. If there was an election in the same interval, the limit for fsyncs is 100 ms. A good " +
			"disk takes under 10 ms.",
		Cure: "Give etcd a disk of its own or a faster one, or move away what else writes there.",
		Find: findSlowDisks,
	})
}

func findSlowDisks(r *engine.Report) {
	for _, h := range r.Examined() {
		deep := h.Vitals.Deep
		if deep == nil {
			continue
		}
		var slow []string
		if deep.Fsync >= 500*time.Millisecond || deep.Elections > 0 && deep.Fsync >= 100*time.Millisecond {
			slow = append(slow, fmt.Sprintf("fsyncs took over %v", deep.Fsync))
		}
		if deep.Commit >= 250*time.Millisecond {
			slow = append(slow, fmt.Sprintf("commits took over %v", deep.Commit))
		}
		if len(slow) > 0 {
			r.AboutHost(h, "on %s, the slowest 1%% of %s, with %s in %d s",
				view.NameOf(h), strings.Join(slow, " and of "), view.Count(deep.Elections, "election"), deep.Seconds)
		}
	}
}
