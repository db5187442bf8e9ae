package agent

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

var repairCR = plan.Request{Play: plan.RepairCR}

func TestAVoterThatFailsDuringASlowFollowUpIsSeenBeforeTheStep(t *testing.T) {
	inMemory(t, 5, func(t *testing.T, w *simulation) {
		w.real.object("node-1").Joined = cluster.ConditionFalse
		w.stop(w.machines[4])
		var asked atomic.Int32
		result := w.planAndApply(repairCR, func() {
			w.beforePeers = func() {
				// Each observation asks four members, and the second is the guard's.
				if asked.Add(1) == 5 {
					time.Sleep(5 * time.Second)
					w.edit(func() { w.stop(w.machines[3]) })
				}
			}
		}, ApplyOptions{})
		if result.Outcome != plan.Refused || result.Refusals[0].Code != plan.RefusedQuorum {
			t.Error(asJSON(result))
		}
	})
}

func TestNoStepIsBegunOnFactsThatAreTooOld(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.real.object("node-1").Joined = cluster.ConditionFalse
		result := w.planAndApply(repairCR, func() {
			w.beforeProbe = func(*entry) *cluster.Failure {
				time.Sleep(11 * time.Second)
				return nil
			}
		}, ApplyOptions{})
		if result.Outcome != plan.Refused || !strings.Contains(result.Refusals[0].Message, "11s old") {
			t.Error(asJSON(result))
		}
	})
}

func TestASlowHostThatWasStartedMeanwhileIsNotRestarted(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.stop(w.machines[2])
		var asked atomic.Int32
		w.planAndApply(plan.Request{Play: plan.RestoreQuorum}, func() {
			w.beforeProbe = func(e *entry) *cluster.Failure {
				if e == w.entries[2] {
					time.Sleep(4 * time.Second)
				} else if e == w.entries[1] && asked.Add(1) == 3 {
					// The observation before the lock asks twice, so this is the guard's.
					time.Sleep(30 * time.Second)
					w.edit(func() { w.start(w.machines[2]) })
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
		inMemory(t, 3, func(t *testing.T, w *simulation) {
			w.real.object("node-1").Joined = cluster.ConditionFalse
			w.real.object("node-2").Joined = cluster.ConditionFalse
			var timeouts atomic.Int32
			result := w.planAndApply(repairCR, func() {
				w.beforeProbe = func(e *entry) *cluster.Failure {
					restarted := w.machines[0].starts+w.machines[1].starts > 2
					if restarted && e == w.entries[slow] && timeouts.Add(1) == 1 {
						return &cluster.Failure{Cause: cluster.CauseTimeout}
					}
					return nil
				}
			}, ApplyOptions{})
			if result.Outcome != plan.Applied || timeouts.Load() < 2 {
				t.Error(asJSON(result))
			}
		})
	}
}

func TestRestoreQuorumKeepsToWaitAndDoesNotReportOldGaps(t *testing.T) {
	for cut, want := range map[bool]plan.Outcome{false: plan.Applied, true: plan.Stopped} {
		inMemory(t, 3, func(t *testing.T, w *simulation) {
			for _, m := range w.machines {
				w.stop(m)
				m.cut = cut
			}
			began := time.Now()
			result := w.planAndApply(plan.Request{Play: plan.Repair}, func() {}, ApplyOptions{Wait: 10 * time.Second})
			if result.Outcome != want || time.Since(began) > 20*time.Second || (len(result.Gaps) > 0) != cut {
				t.Error(time.Since(began), asJSON(result))
			}
		})
	}
}

func TestAStepThatIsOutOfReachIsAGap(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		request := plan.Request{Play: plan.RemoveMember, MemberArg: "a2"}
		result := w.planAndApply(request, func() { w.entries[2].unreachable = true }, ApplyOptions{})
		if result.Outcome != plan.Applied || len(result.Gaps) != 1 || !strings.Contains(result.Gaps[0], "stop k0s there by hand") {
			t.Error(asJSON(result))
		}
	})
}

func TestALockThatLapsesIsBlamedForTheCommandThatItCutsShort(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		// muster is suspended in its first operation, and renews no lock from then on.
		w.beforeOp = func(ctx context.Context, _ op.Op) error {
			w.disconnect("ops")
			<-ctx.Done()
			return op.Blocked(ctx.Err())
		}
		result := w.planAndApply(plan.Request{Play: plan.Rejoin, MemberArg: "node-2"}, func() {}, ApplyOptions{})
		if len(result.Refusals) != 1 || result.Refusals[0].Code != plan.RefusedLocked ||
			!strings.Contains(result.Refusals[0].Message, "lapsed") {
			t.Error(asJSON(result))
		}
	})
}

func TestAControllerThatIsStartingIsAskedAloneForTenSecondsAtMost(t *testing.T) {
	for startTime, want := range map[time.Duration]time.Duration{3 * time.Second: 3 * time.Second, time.Minute: quietStart} {
		inMemory(t, 3, func(t *testing.T, w *simulation) {
			w.makeStale(0)
			w.startTime = startTime
			var restarted time.Time
			var quiet time.Duration
			w.around = func(_ change, do func()) error {
				do()
				restarted = time.Now()
				return nil
			}
			w.beforeProbe = func(e *entry) *cluster.Failure {
				if e == w.entries[1] && !restarted.IsZero() && quiet == 0 {
					quiet = time.Since(restarted)
				}
				return nil
			}
			w.applies(w.plan(1, repairCR), plan.Applied)
			if quiet != want {
				t.Errorf("the other hosts were asked after %v, want %v", quiet, want)
			}
		})
	}
}

func TestAReplacementThatStaysALearnerIsReportedLongBeforeTheWaitEnds(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		request, _ := stuckLearnerUnderClusterAPI(w)
		w.replacementSticks = true
		began := time.Now()
		result := w.applies(w.plan(4, request), plan.Stopped)
		if !strings.Contains(result.Message, "has not advanced for 5m") || time.Since(began) > 15*time.Minute {
			t.Error(time.Since(began), asJSON(result))
		}
	})
}

func TestWhatWasReadOfAHostsFilesOutlastsASecondProbe(t *testing.T) {
	inMemory(t, 5, func(t *testing.T, w *simulation) {
		// Trying the port of a machine that is off takes so long that the survivors are probed again.
		result := w.planAndApply(loseThreeOfFive(w), func() {
			w.beforePeers = func() { time.Sleep(staleAfter + time.Second) }
		}, ApplyOptions{})
		if result.Outcome != plan.Applied {
			t.Error(asJSON(result))
		}
	})
}
