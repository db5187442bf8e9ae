package agent

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"muster/internal/plan"
)

// What this file has is shared by the trials in memory and those on real etcd.

type mishap string

const (
	noMishap   mishap = "undisturbed"
	killBefore mishap = "kill-before"
	killAfter  mishap = "kill-after"
	dropReply  mishap = "drop-reply-to"
	failOther  mishap = "second-failure-after"
	rival      mishap = "two-applies"
)

// A schedule is a drill with a mishap at its nth change.
type schedule struct {
	drill
	size   int
	mishap mishap
	nth    int
}

func (s schedule) String() string {
	return fmt.Sprintf("%s/%d-voters/%s-%d", s.name, s.size, s.mishap, s.nth)
}

// everyChange has each mishap happen at each change of each drill.
func everyChange(drills []drill, mishaps ...mishap) (schedules []schedule) {
	for _, d := range drills {
		for nth := 1; nth <= d.changes; nth++ {
			for _, m := range mishaps {
				schedules = append(schedules, schedule{d, d.voters[0], m, nth})
			}
		}
	}
	return schedules
}

// randomSchedules makes one from each of the seeds 1 to count, or FIRST-LAST from MUSTER_SOAK.
func randomSchedules(drills []drill, count int) (schedules []schedule) {
	first, last := seeds("MUSTER_SOAK", count)
	for seed := first; seed <= last; seed++ {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		d := drills[random.IntN(len(drills))]
		d.name = fmt.Sprintf("seed-%d/%s", seed, d.name)
		size := d.voters[random.IntN(len(d.voters))]
		mishaps := []mishap{killBefore, killAfter, dropReply, failOther, rival}
		if size <= 2 {
			// There is no third voter to fail.
			mishaps = []mishap{killBefore, killAfter, dropReply, rival}
		}
		schedules = append(schedules, schedule{d, size, mishaps[random.IntN(len(mishaps))], 1 + random.IntN(d.changes)})
	}
	return schedules
}

// judgeRivals wants one run to have done it all, and the other to have been locked out or too late.
func judgeRivals(t *testing.T, a, b plan.ClusterResult) {
	t.Helper()
	if a.Outcome != plan.Applied {
		a, b = b, a
	}
	lockedOut := b.Outcome == plan.Refused && b.Refusals[0].Code == plan.RefusedLocked
	if a.Outcome != plan.Applied || !lockedOut && b.Outcome != plan.Unchanged {
		t.Errorf("of two runs at once, one gave %s and the other %s", asJSON(a), asJSON(b))
	}
}

// judgeReceipt wants the run that met the mishap to say what is true.
func (s schedule) judgeReceipt(t *testing.T, result plan.ClusterResult, changed bool, targetStays func() bool) {
	t.Helper()
	switch {
	case succeeded(result) && (s.mishap == killBefore || s.mishap == killAfter):
		t.Errorf("a run that was cut off claims success: %s", asJSON(result))
	case changed && result.Outcome != plan.Applied && result.Outcome != plan.Stopped:
		t.Errorf("a run that made changes says that it made none: %s", asJSON(result))
	case succeeded(result) && targetStays():
		t.Errorf("the run claims success, and its target is still a member: %s", asJSON(result))
	}
}

// uncured describes a finding that no drill may leave behind. removed is the host whose member had to go.
func uncured(seen *Observations, removed string) string {
	for _, f := range NewAudit(seen, AuditOptions{}).Clusters[0].Findings {
		isRecent := f.Code == "leftovers" && f.Severity == plan.Info
		isRemoved := f.Code == "host-not-a-member" && string(f.Host) == removed
		if f.Code != plan.HostnameMixedCase && f.Code != "no-fault-tolerance" && !isRemoved && !isRecent {
			return "not cured: " + asJSON(f)
		}
	}
	return ""
}
