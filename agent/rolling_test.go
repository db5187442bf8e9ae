package agent

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

var (
	restartAll      = plan.Request{Play: plan.Restart}
	rebootAll       = plan.Request{Play: plan.Reboot, AllowReboot: true}
	restartPatching = plan.Request{Play: plan.Restart, Program: &patch.Program}
	rebootPatching  = plan.Request{Play: plan.Reboot, AllowReboot: true, Program: &patch.Program}
)

func (w *simulation) wantServed(request plan.Request) {
	w.t.Helper()
	if names := w.unserved(request); len(names) > 0 {
		w.t.Errorf("%v have not been restarted exactly once", names)
	}
}

func TestARollingRestartTakesTheLeaderLastAndMovesItFirst(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.applies(w.plan(6, restartAll), plan.Applied)
		w.wantChanges("restart on 192.0.2.2", "restart on 192.0.2.3", "move the leader on 192.0.2.1", "restart on 192.0.2.1")
	})
}

func TestAFailedProgramEndsTheRunWithTheControllerStartedAndAResumeRunsItAgain(t *testing.T) {
	for _, request := range []plan.Request{restartPatching, rebootPatching} {
		inMemory(t, 3, func(t *testing.T, w *simulation) {
			p := w.planAny(request)
			w.program = func(m *fakeMachine) error {
				if m == w.machines[2] {
					return errProgram
				}
				return nil
			}
			result := w.applies(p, plan.Stopped)
			if result.Refusals[0].Code != plan.RefusedProgram || !w.machines[2].votesIn(w.real) || w.machines[0].starts != 1 {
				t.Fatal(asJSON(result))
			}
			w.program = nil
			w.applies(p, plan.Applied)
			w.wantServed(request)
			w.applies(p, plan.Unchanged)
		})
	}
}

func TestAControllerThatTheProgramHasSpoiltStaysStopped(t *testing.T) {
	for name, spoil := range map[string]func(*fakeMachine){
		"its configuration": func(m *fakeMachine) { m.badConfig = true },
		"its data":          func(m *fakeMachine) { m.data = nil },
		"its binary":        func(m *fakeMachine) { m.newBinary = "v1.36.3" },
		"its name":          func(m *fakeMachine) { m.name = "other" },
	} {
		for _, outcome := range []error{nil, errProgram} {
			inMemory(t, 3, func(t *testing.T, w *simulation) {
				p := w.planAny(restartPatching)
				w.program = func(m *fakeMachine) error {
					spoil(m)
					return outcome
				}
				// The program's own time must not be what makes muster observe again.
				w.programTime = 0
				result := w.applies(p, plan.Stopped)
				if w.machines[1].active || w.machines[2].starts != 1 || !strings.Contains(asJSON(result), "which stays stopped") {
					t.Errorf("with %s spoilt: %s", name, asJSON(result))
				}
			})
		}
	}
}

func TestAPatchThatBreaksTheKubeletEndsTheRunAtItsFirstHost(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		for _, m := range w.machines {
			m.workloads = true
		}
		p := w.planAny(rebootPatching)
		w.program = func(m *fakeMachine) error {
			m.brokenKubelet = true
			return nil
		}
		result := w.applies(p, plan.Stopped)
		if w.machines[2].starts != 1 || !strings.Contains(asJSON(result), "its kubelet has not reported since the start") {
			t.Error(asJSON(result))
		}
	})
}

func TestAnInterruptBeforeTheProgramStartsTheControllerAgain(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		p := w.planAny(restartPatching)
		ctx, interrupt := context.WithCancel(t.Context())
		w.around = func(_ change, do func()) error {
			interrupt()
			do()
			return nil
		}
		w.applyAs(ctx, "ops", p, ApplyOptions{})
		w.wantChanges("stop for the program on 192.0.2.2", "restart on 192.0.2.2")
		w.applies(p, plan.Applied)
		w.wantServed(restartPatching)
	})
}

func TestAControllerThatSomeoneElseHasStoppedIsNeitherPatchedNorStarted(t *testing.T) {
	inMemory(t, 5, func(_ *testing.T, w *simulation) {
		p := w.planAny(restartPatching)
		w.edit(func() { w.stop(w.machines[3]) })
		w.refuses(p, plan.RefusedQuorum)
		w.wantChanges()
	})
}

func TestARebootBeforeTheProgramDoesNotCount(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		p := w.planAny(rebootPatching)
		m := w.machines[1]
		w.edit(func() { w.reboot(m) })
		w.applies(p, plan.Applied)
		if m.patchedIn != 2 || m.boots != 2 {
			t.Errorf("it was patched in boot %d, and is in boot %d", m.patchedIn, m.boots+1)
		}
	})
}

func TestAHostThatDoesNotReturnStopsItsClusterAndTheMessageSaysWhereThingsStand(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		p := w.planAny(rebootAll)
		w.machines[2].staysOff = true
		result := w.applyAs(t.Context(), "ops", p, ApplyOptions{Wait: 5 * time.Minute}).Clusters[0]
		const want = "192.0.2.3 has not come back (refused: connection refused); 2 of 3 voters are healthy, so the cluster can take 0 more"
		if result.Outcome != plan.Stopped || !strings.Contains(result.Message, want) || w.machines[0].boots != 0 {
			t.Fatal(asJSON(result))
		}
		// The resume begins while the host is still away.
		w.after(time.Minute, func() { w.machines[2].staysOff = false })
		w.applies(p, plan.Applied)
		w.wantServed(rebootAll)
	})
}

func TestOneOrTwoVotersKeepTheLockThroughAReboot(t *testing.T) {
	for _, size := range []int{1, 2} {
		for _, request := range []plan.Request{rebootAll, rebootPatching, restartPatching} {
			request.AllowOutage = true
			inMemory(t, size, func(_ *testing.T, w *simulation) {
				w.applies(w.planAny(request), plan.Applied)
				w.wantServed(request)
			})
		}
	}
}

func TestARivalThatLocksARebootedHostEndsTheRun(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		p := w.planAny(rebootAll)
		m := w.machines[1]
		w.when(func() bool { return m.boots == 1 }, 0, func() {
			m.lock.Token = "rival"
			m.lock.expiry = time.Now().Add(time.Hour)
		})
		w.startTime = 10 * time.Second
		w.applies(p, plan.Stopped)
		w.wantChanges("reboot on 192.0.2.2")
	})
}

func TestEachOfTwoPlansRunsItsProgramOnce(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		first := w.planAny(restartPatching)
		time.Sleep(time.Second)
		second := w.planAny(restartPatching)
		runs := 0
		w.program = func(*fakeMachine) error {
			runs++
			return nil
		}
		w.applies(first, plan.Applied)
		w.applies(second, plan.Applied)
		w.applies(first, plan.Unchanged)
		if runs != 6 {
			t.Errorf("the programs ran %d times", runs)
		}
	})
}

func TestAProgramThatStartsAnotherK0sGetsNoSecondHost(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.program = func(m *fakeMachine) error {
			m.newBinary = "v1.36.3"
			w.start(m)
			return nil
		}
		if result := w.applies(w.planAny(restartPatching), plan.Stopped); result.Refusals[0].Code != plan.RefusedVersionSkew {
			t.Error(asJSON(result))
		}
		w.wantChanges("stop for the program on 192.0.2.2", "record the program's success on 192.0.2.2")
	})
}

func TestAResumeDoesNotCarryAnEarlierRunsHarmToTheNextCluster(t *testing.T) {
	spoil := func(outcome error) func(*simulation) {
		return func(w *simulation) {
			w.program = func(m *fakeMachine) error {
				m.badConfig = true
				return outcome
			}
		}
	}
	for _, harm := range []func(*simulation){
		spoil(nil), spoil(errProgram),
		func(w *simulation) { w.machines[1].staysOff = true },
		func(w *simulation) { w.machines[1].exitsWith = "no luck" },
	} {
		inMemory(t, 3, func(t *testing.T, w *simulation) {
			next := w.addCluster("198.51.100")
			p := w.planAny(rebootPatching)
			harm(w)
			for range 2 {
				w.applyAs(t.Context(), "ops", p, ApplyOptions{Wait: 2 * time.Minute})
			}
			if len(next.changes) > 0 {
				t.Errorf("the next cluster has had %v", next.changes)
			}
		})
	}
}

func TestAPlanAndAProgramMustGoTogether(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		renamed := &Program{Program: plan.Program{Name: "undo", SHA256: patch.SHA256}}
		edited := &Program{Program: plan.Program{Name: patch.Name, SHA256: "2"}}
		for program, request := range map[*Program]plan.Request{
			nil: restartPatching, patch: restartAll, renamed: restartPatching, edited: restartPatching,
		} {
			_, err := agentIn("ops", w.world).Apply(t.Context(), w.planAny(request), fleetOf(w.world), ApplyOptions{WhileDown: program})
			if err == nil || !strings.Contains(err.Error(), "--while-down") {
				t.Errorf("with the program %v: %v", program, err)
			}
		}
		w.wantChanges()
	})
}

func rollingDrills() (all []drill) {
	roll := func(name string, distribution cluster.Distribution, request plan.Request, steps, changes int, voters ...int) {
		for _, size := range voters {
			request.AllowOutage = size <= 2
			all = append(all, drill{
				// The leadership moves once.
				name: name, voters: []int{size}, steps: size * steps, changes: size*changes + 1,
				inMemory: func(request plan.Request) func(*simulation) (plan.Request, cluster.MemberID) {
					return func(w *simulation) (plan.Request, cluster.MemberID) {
						w.become(distribution, w.version)
						for _, m := range w.machines {
							m.workloads = strings.HasSuffix(name, "workers")
						}
						return request, 0
					}
				}(request),
			})
		}
	}
	roll("restart", cluster.K0s, restartAll, 2, 1, 3, 5)
	roll("restart-patching", cluster.K0s, restartPatching, 4, 3, 3, 2)
	roll("reboot", cluster.K0s, rebootAll, 2, 1, 3)
	roll("reboot-patching-workers", cluster.K0s, rebootPatching, 7, 5, 3)
	roll("kubeadm-restart", cluster.Kubeadm, restartAll, 2, 1, 3)
	roll("kubeadm-restart-patching", cluster.Kubeadm, restartPatching, 4, 3, 3)
	roll("kubeadm-reboot", cluster.Kubeadm, rebootAll, 4, 3, 3)
	return slices.Clip(all)
}
