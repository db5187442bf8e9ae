package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays"
)

// anyFile stands for every binary. A world goes by the version that a step names, and an apply only wants the file to be there.
var anyFile = func() op.Asset {
	path, _ := filepath.Abs("upgrade_test.go")
	text, _ := os.ReadFile(path)
	return op.Asset{Name: "k0s", Path: path, Size: int64(len(text)), SHA256: fmt.Sprintf("%x", sha256.Sum256(text))}
}()

const (
	nextK0s  = "v1.35.5"
	laterK0s = "v1.36.3"
)

func upgradeTo(targets ...string) plan.Request {
	return plan.Request{Play: plan.Upgrade, Targets: targets, Binaries: []op.Asset{anyFile}}
}

// rollbackIn is what the command line makes of the backups that upgrades have taken.
func rollbackIn(w *world) plan.Request {
	request := plan.Request{Play: plan.Rollback, AllowDataLoss: true}
	for _, b := range w.backups {
		if b.UpgradeTo != "" {
			request.Snapshot, request.UpgradedTo = b.file, b.UpgradeTo
		}
	}
	return request
}

func (w *world) everyMachine() []*fakeMachine { return slices.Concat(w.machines, w.workerMachines()) }

func (w *simulation) wantAllOn(version string) {
	w.t.Helper()
	time.Sleep(w.startTime)
	w.edit(func() {})
	if behind := w.notOn(version, w.everyMachine()); len(behind) > 0 {
		w.t.Errorf("%v are not on %s, or came there twice", behind, version)
	}
}

func (w *simulation) planRefuses(request plan.Request, code plan.RefusalCode, words string) {
	w.t.Helper()
	p, err := NewPlan(w.observeFor(request), []plan.Request{request}, 0)
	if err != nil || p.Steps() > 0 || !p.Refused() || p.Clusters[0].Refusals[0].Code != code || !strings.Contains(asJSON(p), words) {
		w.t.Fatalf("want no step, and %s with %q: %v %s", code, words, err, asJSON(p))
	}
}

func upgradeDrills() []drill {
	return []drill{{
		name: "upgrade", voters: []int{3}, steps: 21, changes: 31,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.addWorkers(3)
			request := upgradeTo(nextK0s)
			request.WorkerBatch = 2
			return request, 0
		},
	}, {
		name: "upgrade-in-two-hops", voters: []int{3}, steps: 34, changes: 38,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.addWorkers(1)
			return upgradeTo(laterK0s, nextK0s), 0
		},
	}}
}

// A smallCluster has no quorum, or no API, while a controller is down.
type smallCluster struct {
	name string
	make func(*simulation)
}

func smallClusters() []smallCluster {
	become := func(w *simulation, other *world) { w.world, w.worlds = other, []*world{other} }
	return []smallCluster{
		{"three", func(*simulation) {}},
		{"two", func(w *simulation) { become(w, healthyWorld("192.0.2", 2)) }},
		{"one", func(w *simulation) { become(w, newSite("192.0.2", 1, false)) }},
		{"kine", func(w *simulation) { become(w, newSite("192.0.2", 1, true)) }},
	}
}

// killedAtEachChange runs the test once for each change that the apply sends, with a kill before it and with one after it.
func killedAtEachChange(t *testing.T, prepare func(*simulation) plan.Request, check func(*simulation)) {
	t.Helper()
	run := func(t *testing.T, nth int, happens bool) (arrived int) {
		inMemory(t, 3, func(t *testing.T, w *simulation) {
			p := w.planAny(prepare(w))
			w.commandTime, w.startTime = time.Second, 2*time.Second
			ctx, kill := context.WithCancel(t.Context())
			defer kill()
			count := w.killAt(nth, happens, "first", kill)
			if first := w.applyAs(ctx, "first", p, ApplyOptions{}).Clusters[0]; nth == 0 && first.Outcome != plan.Applied {
				t.Fatal(asJSON(first))
			}
			if second := w.applyAs(t.Context(), "second", p, ApplyOptions{}).Clusters[0]; !exitsZero(p, second) {
				t.Fatal("cannot resume: " + asJSON(second))
			}
			changes := len(w.changes)
			if w.applies(p, plan.Unchanged); len(w.changes) > changes {
				t.Errorf("a finished plan has sent %v", w.changes[changes:])
			}
			check(w)
			arrived = *count
		})
		return arrived
	}
	for i := range 2 * run(t, 0, false) {
		t.Run(fmt.Sprint(i/2+1, []string{"-before", "-after"}[i%2]), func(t *testing.T) { run(t, i/2+1, i%2 == 1) })
	}
}

func withOutage(request plan.Request) plan.Request {
	request.AllowOutage = true
	return request
}

func TestKilledAtAnyChangeTheUpgradeOfASmallClusterFinishes(t *testing.T) {
	t.Parallel()
	for _, c := range smallClusters()[1:] {
		t.Run(c.name, func(t *testing.T) {
			killedAtEachChange(t, func(w *simulation) plan.Request {
				c.make(w)
				w.planRefuses(upgradeTo(nextK0s), plan.RefusedOutage, "--allow-outage")
				return withOutage(upgradeTo(nextK0s, laterK0s))
			}, func(w *simulation) { w.wantAllOn(laterK0s) })
		})
	}
}

func TestKilledAtAnyChangeARollbackFinishes(t *testing.T) {
	t.Parallel()
	for _, c := range smallClusters() {
		t.Run(c.name, func(t *testing.T) {
			killedAtEachChange(t, func(w *simulation) plan.Request {
				c.make(w)
				w.addWorkers(1)
				w.applies(w.planAny(withOutage(upgradeTo(nextK0s))), plan.Applied)
				return rollbackIn(w.world)
			}, func(w *simulation) { w.wantAllOn(w.version) })
		})
	}
}

func (w *simulation) order(what string) (addresses []string) {
	for _, c := range w.changes {
		if strings.HasPrefix(c.what, what) {
			addresses = append(addresses, strings.TrimPrefix(c.address, "192.0.2."))
		}
	}
	return addresses
}

func TestAnUpgradeTakesTheLeaderLastAndTheWorkersAfterItInEachHop(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.addWorkers(1)
		w.applies(w.planAny(upgradeTo(nextK0s, laterK0s)), plan.Applied)
		if got := strings.Join(w.order("start "), " "); got != "2 3 1 100 1 3 2 100" {
			t.Errorf("the hosts were started in the order %s", got)
		}
		if staged := w.order("save "); len(staged) != 8 || w.changes[7].what != "save "+laterK0s {
			t.Errorf("not every binary was sent before the first stop: %v", w.changes)
		}
		if len(w.backups) != 2 || w.backups[0].wrote != w.version || w.backups[1].wrote != nextK0s {
			t.Errorf("the backups are %+v", w.backups)
		}
	})
}

func TestTheVerdictIsTakenAgainBeforeEachHop(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		p := w.planAny(upgradeTo(nextK0s, laterK0s))
		w.when(func() bool { return len(w.notOn(nextK0s, w.machines)) == 0 }, 0, func() { w.machines[2].badConfig = true })
		result := w.applies(p, plan.Stopped)
		if !strings.Contains(asJSON(result.Refusals), "not ready for "+laterK0s) || len(w.backups) != 1 {
			t.Error(asJSON(result))
		}
		w.wantAllOn(nextK0s)
	})
}

func TestAnUpgradeIsRefusedBeforeAnyChange(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*simulation, *plan.Request)
		code  plan.RefusalCode
		words string
	}{
		"a jump":               {func(_ *simulation, r *plan.Request) { r.Targets = []string{laterK0s} }, plan.RefusedNotReady, "one minor version"},
		"a stopped controller": {func(w *simulation, _ *plan.Request) { w.stop(w.machines[1]) }, plan.RefusedNotReady, "member-down"},
		"a stopped worker":     {func(w *simulation, _ *plan.Request) { w.workers[0].machine.active = false }, plan.RefusedNotReady, "stopped"},
		"a worker that is not Ready": {
			func(w *simulation, _ *plan.Request) { w.workers[0].machine.brokenKubelet = true }, plan.RefusedNotReady, "not Ready",
		},
		"an unreachable worker": {func(w *simulation, _ *plan.Request) { w.workers[0].unreachable = true }, plan.RefusedUnseen, "192.0.2.100"},
		"another cluster's worker": {
			func(w *simulation, _ *plan.Request) { w.workers[0].machine.ca = "other" }, plan.RefusedSplit, "this cluster's CA",
		},
		"a worker that stays too far behind": {func(w *simulation, r *plan.Request) {
			m := w.workers[0].machine
			m.runs, m.newBinary, r.ControllersOnly, r.Targets = "v1.32.3", "v1.32.3", true, []string{nextK0s, laterK0s}
		}, plan.RefusedNotReady, "would stay at v1.32.3"},
		"another architecture": {func(_ *simulation, r *plan.Request) {
			r.Binaries = []op.Asset{{Name: "k0s", Arch: "arm64"}}
		}, plan.RefusedBinary, "for amd64"},
		"another version": {func(_ *simulation, r *plan.Request) {
			r.Binaries = []op.Asset{{Name: "k0s", Version: "v1.35.4"}}
		}, plan.RefusedBinary, "k0s is v1.35.4"},
		"a download that failed": {func(_ *simulation, r *plan.Request) {
			r.Binaries = []op.Asset{{Name: "k0s", Problem: "it has another hash"}}
		}, plan.RefusedBinary, "another hash"},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, 3, func(_ *testing.T, w *simulation) {
				w.addWorkers(1)
				request := upgradeTo(nextK0s)
				w.edit(func() { c.spoil(w, &request) })
				w.planRefuses(request, c.code, c.words)
			})
		})
	}
}

func TestWithoutAProvenBackupNothingIsSent(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.backupFails = true
		w.refuses(w.planAny(upgradeTo(nextK0s)), plan.RefusedNoBackup)
		w.wantChanges()
	})
}

func TestAStartThatFailsIsUndoneOnlyIfTheDataWasNotOpened(t *testing.T) {
	for _, c := range smallClusters() {
		t.Run(c.name+"/before", func(t *testing.T) {
			inMemory(t, 3, func(t *testing.T, w *simulation) {
				c.make(w)
				w.failsEarly = nextK0s
				p := w.planAny(withOutage(upgradeTo(nextK0s)))
				if result := asJSON(w.applies(p, plan.Stopped)); !strings.Contains(result, "the old one runs again") {
					t.Error(result)
				}
				w.wantAllOn(w.version)
				w.failsEarly = ""
				w.applies(p, plan.Applied)
			})
		})
		t.Run(c.name+"/after", func(t *testing.T) {
			inMemory(t, 3, func(t *testing.T, w *simulation) {
				c.make(w)
				w.failsLate = nextK0s
				p := w.planAny(withOutage(upgradeTo(nextK0s)))
				for range 2 {
					if result := asJSON(w.applies(p, plan.Stopped)); !strings.Contains(result, "muster run rollback") {
						t.Error(result)
					}
				}
				if stops := w.order("stop "); len(stops) != 1 {
					t.Errorf("%v were stopped", stops)
				}
				w.applies(w.planAny(rollbackIn(w.world)), plan.Applied)
				w.wantAllOn(w.version)
			})
		})
	}
}

func TestAWorkerThatFailsEndsTheRunAndGetsNoPodsUnlessItIsPutBack(t *testing.T) {
	for _, early := range []bool{true, false} {
		inMemory(t, 3, func(t *testing.T, w *simulation) {
			w.addWorkers(4)
			workers := w.workerMachines()
			if w.failsOn = workers[0]; early {
				w.failsEarly = nextK0s
			} else {
				w.failsLate = nextK0s
			}
			request := upgradeTo(nextK0s)
			request.WorkerBatch = 2
			w.applies(w.planAny(request), plan.Stopped)
			if early == workers[0].drained || early != (w.running(workers[0]) == w.version) {
				t.Errorf("the worker that failed is %+v", workers[0])
			}
			if behind := append(w.notOn(nextK0s, workers[1:2]), w.notOn(w.version, workers[2:])...); len(behind) > 0 {
				t.Errorf("%v are not as they should be", behind)
			}
		})
	}
}

func TestAnUpgradeThatAnotherToolLeftHalfDoneIsFinished(t *testing.T) {
	replace := func(w *simulation, m *fakeMachine) {
		w.stop(m)
		m.newBinary = nextK0s
	}
	for name, leave := range map[string]func(*simulation){
		"a binary is in place":    func(w *simulation) { w.machines[1].newBinary = nextK0s },
		"a controller is stopped": func(w *simulation) { replace(w, w.machines[1]) },
		"one is done, and the next is stopped": func(w *simulation) {
			replace(w, w.machines[1])
			w.start(w.machines[1])
			w.stop(w.machines[2])
		},
		"a worker is stopped": func(w *simulation) {
			for _, m := range w.machines {
				replace(w, m)
				w.start(m)
			}
			replace(w, w.workers[1].machine)
		},
	} {
		t.Run(name, func(t *testing.T) {
			killedAtEachChange(t, func(w *simulation) plan.Request {
				w.addWorkers(2)
				w.edit(func() { leave(w) })
				return upgradeTo(nextK0s)
			}, func(w *simulation) { w.wantAllOn(nextK0s) })
		})
	}
}

func TestControllersOnlyLeavesTheWorkersButGivesThemTheImages(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.addWorkers(1)
		worker := w.workers[0].machine
		request := upgradeTo(nextK0s)
		bundle := anyFile
		bundle.Name = "images.tar"
		request.ControllersOnly, request.BundleArgs, request.Bundles = true, []string{bundle.Name}, []op.Asset{bundle}
		result := w.applies(w.planAny(request), plan.Applied)
		if worker.starts != 1 || len(worker.bundles) != 1 || !strings.Contains(asJSON(result.LeftToDo), "Upgrade the workers") {
			t.Errorf("the worker is %+v: %s", worker, asJSON(result))
		}
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Applied)
		if w.wantAllOn(nextK0s); len(w.backups) != 1 {
			t.Errorf("%d backups were taken", len(w.backups))
		}
	})
}

func TestAnotherBuildOfTheSameReleaseIsAnUpgrade(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		if p := w.planAny(upgradeTo("v1.34.3+k0s.0")); p.Steps() > 0 {
			t.Error(asJSON(p))
		}
		w.applies(w.planAny(upgradeTo("v1.34.3+k0s.1")), plan.Applied)
		w.wantAllOn("v1.34.3+k0s.1")
	})
}

func TestARollbackNeedsConsentABackupAndTheOldBinary(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.planRefuses(rollbackIn(w.world), plan.RefusedNoBackup, "--backups")
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Applied)
		request := rollbackIn(w.world)
		request.AllowDataLoss = false
		w.planRefuses(request, plan.RefusedDataLoss, "every write")

		request.AllowDataLoss = true
		w.machines[1].binaries = nil
		w.planRefuses(request, plan.RefusedBinary, "node-2")
		request.Binaries = []op.Asset{anyFile}
		p := w.planAny(request)
		w.applies(p, plan.Applied)
		w.wantAllOn(w.version)

		// The same plan must not undo a later upgrade.
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Applied)
		changes := len(w.changes)
		if w.applyAs(t.Context(), "ops", p, ApplyOptions{}); len(w.changes) > changes {
			t.Errorf("it has sent %v", w.changes[changes:])
		}
	})
}

func TestARollbackTakesNoBackupFromBeforeAnEarlierUpgradeUnasked(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Applied)
		request := rollbackIn(w.world)
		w.applies(w.planAny(upgradeTo(laterK0s)), plan.Applied)
		w.planRefuses(request, plan.RefusedNoBackup, "--snapshot")
		request.UpgradedTo = ""
		w.applies(w.planAny(request), plan.Applied)
		w.wantAllOn(w.version)
	})
}

func TestAWorkerThatMissedTheRollbackIsTakenBackLaterWithoutASecondRestore(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.addWorkers(2)
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Applied)
		w.workers[0].unreachable = true
		p := w.planAny(rollbackIn(w.world))
		if result := w.applies(p, plan.Applied); exitsZero(p, result) {
			t.Error(asJSON(result))
		}
		w.workers[0].unreachable = false
		w.applies(w.planAny(rollbackIn(w.world)), plan.Applied)
		if w.wantAllOn(w.version); len(w.founded) > 0 {
			t.Error("a second cluster was founded")
		}
	})
}

func TestARollbackThatLeavesAWorkerAloneIsIncomplete(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Applied)
		w.addWorkers(1)
		w.workers[0].machine.wrapper = "/opt/start.sh"
		if result := w.applies(w.planAny(rollbackIn(w.world)), plan.Applied); !result.Incomplete() {
			t.Error(asJSON(result))
		}
	})
}

func TestACanaryMustBeWellAfterItsSoak(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.addWorkers(1)
		w.addCluster("198.51.100")
		p := w.planAny(upgradeTo(nextK0s))
		options := ApplyOptions{Canary: 1, Soak: time.Hour, StateDir: t.TempDir()}
		expect := func(ctx context.Context, first, other plan.Outcome) {
			t.Helper()
			if result := w.applyAs(ctx, "ops", p, options); result.Clusters[0].Outcome != first || result.Clusters[1].Outcome != other {
				t.Fatal(asJSON(result))
			}
		}
		w.after(50*time.Minute, func() { w.workers[0].machine.brokenKubelet = true })
		expect(t.Context(), plan.Stopped, plan.NotAttempted)

		w.edit(func() { w.workers[0].machine.brokenKubelet = false })
		cutShort, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
		defer cancel()
		expect(cutShort, plan.Stopped, plan.NotAttempted)

		began := time.Now()
		if expect(t.Context(), plan.Unchanged, plan.Applied); time.Since(began) < time.Hour {
			t.Error("the resume has not waited")
		}
	})
}

// TestGeneratedUpgrades upgrades each world that muster accepts, with a binary that fails in some, and then rolls it back.
func TestGeneratedUpgrades(t *testing.T) {
	t.Parallel()
	judgeWorlds(t, []plan.Play{plan.Upgrade, plan.Rollback}, func(ctx context.Context, seed int, outcomes map[string]int) []*world {
		g := generate(seed)
		g.cutOff = map[string]bool{}
		g.addWorkers(g.IntN(3))
		request := upgradeTo(fmt.Sprintf("v1.%d.9", minorOf(g.version)+1))
		request.AllowOutage, request.WorkerBatch = g.IntN(4) > 0, 1+g.IntN(2)
		switch g.failsOn = pick(g, g.everyMachine()...); g.IntN(4) {
		case 0:
			g.failsEarly = request.Targets[0]
		case 1:
			g.failsLate = request.Targets[0]
		}
		outcomes["upgrade "+string(g.tryVersion(ctx, request, request.Targets[0]))]++
		if back := rollbackIn(g.world); back.Snapshot != nil {
			back.Lost = g.outOfReach()
			outcomes["rollback "+string(g.tryVersion(ctx, back, g.version))]++
		}
		return []*world{g.world}
	})
}

// tryVersion lets an outsider act before every third apply, and kills every third at some change.
func (g generator) tryVersion(ctx context.Context, request plan.Request, version string) plan.Outcome {
	seen, _ := g.agent().Observe(ctx, g.fleet(), observingFor(request))
	p, err := NewPlan(seen, []plan.Request{request}, 0)
	if err != nil {
		g.harm("cannot plan: %v", err)
		return plan.NotAttempted
	}
	if request.Play == plan.Upgrade {
		g.judgeVerdict(seen, request, p)
	}
	if p.Steps() == 0 {
		return plan.Refused
	}
	g.consentTo(request)
	g.tell("%s to %s is planned", request.Play, version)
	disturbed := g.IntN(3) == 0
	if disturbed {
		g.edit(pick(g, g.faults()...))
	}
	if g.IntN(3) == 0 {
		killed, kill := context.WithCancel(ctx)
		g.killAt(1+g.IntN(20), g.IntN(2) == 0, "ops", kill)
		_, _ = g.agent().Apply(killed, p, g.fleet(), ApplyOptions{})
		kill()
		g.around, g.cutOff = nil, map[string]bool{}
		time.Sleep(2 * time.Hour)
	}
	result, _ := g.agent().Apply(ctx, p, g.fleet(), ApplyOptions{})
	c := result.Clusters[0]
	members := slices.DeleteFunc(g.everyMachine(), func(m *fakeMachine) bool { return !m.worker && !m.of(g.real) })
	for _, m := range members {
		// One that was put back arrives again with each try.
		m.arrivals = slices.CompactFunc(m.arrivals, func(a, b string) bool { return a == g.failsEarly && b == g.failsEarly })
	}
	switch behind := g.notOn(version, members); {
	case exitsZero(p, c) && len(behind) > 0 && !disturbed:
		g.harm("exits 0 from %s, though a host is not on the version", request.Play)
		g.tell("that is %v", behind)
	case !succeeded(c) && !disturbed && g.failsEarly+g.failsLate == "" && request.Play == plan.Upgrade:
		g.harm("does not carry out its own plan for %s: %s", request.Play, c.Outcome)
		g.tell("%s %v", c.Message, c.Refusals)
	}
	return c.Outcome
}

// judgeVerdict wants the play and the audit to agree on which clusters are ready.
func (g generator) judgeVerdict(seen *Observations, request plan.Request, p *Plan) {
	target, _ := plays.ParseTarget(request.Targets[0])
	ready := NewAudit(seen, AuditOptions{Targets: []plays.Target{target}}).Clusters[0].Upgrade == plays.UpgradeIsReady
	if c := p.Clusters[0]; ready != (len(c.Steps) > 0) && (len(c.Refusals) == 0 || c.Refusals[0].Code != plan.RefusedOutage) {
		g.harm("plans %d steps for a cluster of which the audit says ready: %t", min(1, len(c.Steps)), ready)
		g.tell("%v", c.Refusals)
	}
}

func TestOnlyAnUpgradeThatIsFinishedNamesTheLineOfK0sctlsFile(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		fleet := fleetOf(w.worlds...)
		fleet.Clusters[0].VersionAt.File, fleet.Clusters[0].VersionAt.Line = "k0sctl.yaml", 12
		toDo := func(request plan.Request) string {
			result, err := agentIn("ops", w.worlds...).Apply(t.Context(), w.planAny(request), fleet, ApplyOptions{})
			if err != nil {
				t.Fatal(err)
			}
			return strings.Join(result.Clusters[0].LeftToDo, "\n")
		}
		w.failsOn, w.failsEarly = w.machines[1], nextK0s
		if got := toDo(upgradeTo(nextK0s)); strings.Contains(got, "k0sctl.yaml") {
			t.Errorf("a failed upgrade leaves this to do: %s", got)
		}
		w.failsEarly = ""
		if got := toDo(upgradeTo(nextK0s)); !strings.Contains(got, "At k0sctl.yaml:12, set spec.k0s.version to v1.35.5+k0s.0.") {
			t.Errorf("an upgrade leaves this to do: %s", got)
		}
		if got := toDo(rollbackIn(w.world)); !strings.Contains(got, "At k0sctl.yaml:12, set spec.k0s.version to "+w.version) {
			t.Errorf("a rollback leaves this to do: %s", got)
		}
	})
}
