package agent

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"muster/cluster"
	"muster/plays"
)

// inMemory runs a test on a healthy cluster, with the product's own limits and a clock that is not real.
func inMemory(t *testing.T, size int, test func(t *testing.T, w *world, apply func(Request, func(), ApplyOptions) ClusterResult)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{version: "v1.34.3"}
		w.real = w.newCluster("cp", "192.0.2", size)
		for _, m := range w.machines {
			w.entries = append(w.entries, &entry{address: m.address, machine: m})
		}
		a := w.agent()
		a.timing = New(Options{}).timing
		test(t, w, func(request Request, meanwhile func(), options ApplyOptions) ClusterResult {
			seen, _ := a.Observe(t.Context(), w.fleet(), ObserveOptions{})
			plan, err := NewPlan(seen, []Request{request}, 0)
			if err != nil || plan.Steps() == 0 {
				t.Fatal(err, asJSON(plan))
			}
			w.consentTo(request)
			meanwhile()
			result, err := a.Apply(t.Context(), plan, w.fleet(), options)
			if err != nil || len(w.harms) > 0 {
				t.Fatal(err, w.harms)
			}
			return result.Clusters[0]
		})
	})
}

var repairCR = Request{Play: plays.RepairCR}

func TestAVoterThatFailsDuringASlowFollowUpIsSeenBeforeTheStep(t *testing.T) {
	inMemory(t, 5, func(t *testing.T, w *world, apply func(Request, func(), ApplyOptions) ClusterResult) {
		w.real.object("cp-1").Joined = cluster.ConditionFalse
		w.stop(w.machines[4])
		var asked atomic.Int32
		result := apply(repairCR, func() {
			w.beforePeers = func() {
				// Each look asks four members, and the second look is the guard's.
				if asked.Add(1) == 5 {
					time.Sleep(5 * time.Second)
					w.mu.Lock()
					defer w.mu.Unlock()
					w.stop(w.machines[3])
				}
			}
		}, ApplyOptions{})
		if result.Outcome != Refused || result.Refusals[0].Code != plays.RefusedQuorum {
			t.Error(asJSON(result))
		}
	})
}

func TestNoStepIsBegunOnFactsThatAreTooOld(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *world, apply func(Request, func(), ApplyOptions) ClusterResult) {
		w.real.object("cp-1").Joined = cluster.ConditionFalse
		result := apply(repairCR, func() {
			w.beforeProbe = func(*entry) *cluster.Failure {
				time.Sleep(11 * time.Second)
				return nil
			}
		}, ApplyOptions{})
		if result.Outcome != Refused || !strings.Contains(result.Refusals[0].Message, "11s old") {
			t.Error(asJSON(result))
		}
	})
}

func TestASlowHostThatWasStartedMeanwhileIsNotRestarted(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *world, apply func(Request, func(), ApplyOptions) ClusterResult) {
		w.stop(w.machines[2])
		var looks atomic.Int32
		apply(Request{Play: plays.RestoreQuorum}, func() {
			w.beforeProbe = func(e *entry) *cluster.Failure {
				if e == w.entries[2] {
					time.Sleep(4 * time.Second)
				} else if e == w.entries[1] && looks.Add(1) == 3 {
					// The look before the lock asks twice, so this is the guard's.
					time.Sleep(30 * time.Second)
					w.mu.Lock()
					defer w.mu.Unlock()
					w.start(w.machines[2])
				}
				return nil
			}
		}, ApplyOptions{})
		if starts := w.machines[2].starts; starts != 2 {
			t.Errorf("it was started %d times", starts)
		}
	})
}

func TestOneTimeoutDoesNotExcludeAHostForTheWholeRun(t *testing.T) {
	for _, slow := range []int{0, 2} {
		inMemory(t, 3, func(t *testing.T, w *world, apply func(Request, func(), ApplyOptions) ClusterResult) {
			w.real.object("cp-1").Joined = cluster.ConditionFalse
			w.real.object("cp-2").Joined = cluster.ConditionFalse
			var timeouts atomic.Int32
			result := apply(repairCR, func() {
				w.beforeProbe = func(e *entry) *cluster.Failure {
					restarted := w.machines[0].starts+w.machines[1].starts > 2
					if restarted && e == w.entries[slow] && timeouts.Add(1) == 1 {
						return &cluster.Failure{Cause: cluster.CauseTimeout}
					}
					return nil
				}
			}, ApplyOptions{})
			if result.Outcome != Applied || timeouts.Load() < 2 {
				t.Error(asJSON(result))
			}
		})
	}
}

func TestRestoreQuorumKeepsToWaitAndDoesNotReportOldGaps(t *testing.T) {
	for cut, want := range map[bool]Outcome{false: Applied, true: Stopped} {
		inMemory(t, 3, func(t *testing.T, w *world, apply func(Request, func(), ApplyOptions) ClusterResult) {
			for _, m := range w.machines {
				w.stop(m)
				m.cut = cut
			}
			began := time.Now()
			result := apply(Request{Play: plays.Repair}, func() {}, ApplyOptions{Wait: 10 * time.Second})
			if result.Outcome != want || time.Since(began) > 20*time.Second || (len(result.Gaps) > 0) != cut {
				t.Error(time.Since(began), asJSON(result))
			}
		})
	}
}

func TestAStepThatIsOutOfReachIsAGap(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *world, apply func(Request, func(), ApplyOptions) ClusterResult) {
		result := apply(Request{Play: plays.RemoveMember, Member: "a2"}, func() { w.entries[2].unreachable = true }, ApplyOptions{})
		if result.Outcome != Applied || len(result.Gaps) != 1 || !strings.Contains(result.Gaps[0], "stop k0s there by hand") {
			t.Error(asJSON(result))
		}
	})
}

func TestALockThatLapsesIsBlamedForTheCommandThatItCutsShort(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *world, apply func(Request, func(), ApplyOptions) ClusterResult) {
		result := apply(Request{Play: plays.Rejoin, Member: "cp-2"}, func() { w.suspendAtKnock = true }, ApplyOptions{})
		if len(result.Refusals) != 1 || result.Refusals[0].Code != plays.RefusedLocked || !strings.Contains(result.Refusals[0].Message, "lapsed") {
			t.Error(asJSON(result))
		}
	})
}
