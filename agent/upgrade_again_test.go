package agent

import (
	"slices"
	"strings"
	"testing"
	"time"

	"muster/internal/plan"
)

// These tests are about a second plan, or a second apply, on what an earlier upgrade or rollback has left.

func (w *simulation) sendsNothing(p *Plan, want plan.RefusalCode) {
	w.t.Helper()
	changes := len(w.changes)
	if w.refuses(p, want); len(w.changes) > changes {
		w.t.Errorf("it has sent %v", w.changes[changes:])
	}
}

func TestAnOldRollbackPlanStartsNoOldK0sOnDataThatANewerOneHasOpened(t *testing.T) {
	for _, c := range smallClusters()[2:] {
		t.Run(c.name, func(t *testing.T) {
			inMemory(t, 3, func(_ *testing.T, w *simulation) {
				c.make(w)
				w.applies(w.planAny(withOutage(upgradeTo(nextK0s))), plan.Applied)
				back := w.planAny(rollbackIn(w.world))
				w.applies(back, plan.Applied)
				w.failsLate = nextK0s
				w.applies(w.planAny(withOutage(upgradeTo(nextK0s))), plan.Stopped)
				w.edit(func() { w.stop(w.machines[0]); w.machines[0].arrivals = nil })

				w.sendsNothing(back, plan.RefusedDrift)
				w.applies(w.planAny(rollbackIn(w.world)), plan.Applied)
				w.wantAllOn(w.version)
			})
		})
	}
}

func TestARollbackReplacesNoWrapperOfK0s(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.addWorkers(1)
		request := upgradeTo(nextK0s)
		request.ControllersOnly = true
		w.applies(w.planAny(request), plan.Applied)
		worker := w.workers[0].machine
		worker.wrapper = "/usr/bin/env"
		request = rollbackIn(w.world)
		request.Binaries = upgradeTo().Binaries
		p := w.planAny(request)
		w.applyAs(t.Context(), "ops", p, ApplyOptions{})
		if gaps := p.Clusters[0].Gaps; worker.starts > 1 || len(gaps) != 1 || !strings.Contains(gaps[0], worker.wrapper) {
			t.Errorf("the worker was started %d times, and the gaps are %q", worker.starts, gaps)
		}
	})
}

func TestAnUpgradeThatIsFinishedWithAnotherBuildKeepsItsFirstBackup(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.failsOn, w.failsEarly = w.machines[2], nextK0s
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Stopped)
		w.applies(w.planAny(upgradeTo(nextK0s+"+k0s.1")), plan.Applied)
		w.applies(w.planAny(rollbackIn(w.world)), plan.Applied)
		if w.wantAllOn(w.version); len(w.backups) != 2 {
			t.Errorf("%d backups were taken", len(w.backups))
		}
	})
}

func TestARollbackTakesABackupOfMoreThanADayOnlyIfThatIsNamed(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Applied)
		request := rollbackIn(w.world)
		request.Snapshot.Age = 25 * time.Hour
		w.planRefuses(request, plan.RefusedNoBackup, "--snapshot /backup")
		request.UpgradedTo = ""
		w.applies(w.planAny(request), plan.Applied)
	})
}

func TestANewPlanLiftsTheCordonThatAFailedUpgradeHasLeft(t *testing.T) {
	for _, workers := range []int{1, 2} {
		inMemory(t, 3, func(_ *testing.T, w *simulation) {
			w.addWorkers(workers)
			m := w.workers[0].machine
			w.failsOn, w.failsLate = m, nextK0s
			w.applies(w.planAny(upgradeTo(nextK0s)), plan.Stopped)
			w.planRefuses(upgradeTo(nextK0s), plan.RefusedNotReady, "worker-1")
			w.edit(func() { w.failsLate, m.brokenKubelet = "", true; w.startWorker(m) })
			time.Sleep(time.Minute)
			w.planRefuses(upgradeTo(nextK0s), plan.RefusedNotReady, "Ready")

			w.edit(func() { m.brokenKubelet = false })
			w.applies(w.planAny(upgradeTo(nextK0s)), plan.Applied)
			w.wantAllOn(nextK0s)
		})
	}
}

// goesBackTwoHops leaves the cluster where it began, after it has kept the binary of the version in between.
func (w *simulation) goesBackTwoHops(between, last string) {
	w.t.Helper()
	w.applies(w.planAny(upgradeTo(between)), plan.Applied)
	back := rollbackIn(w.world)
	back.UpgradedTo = ""
	w.applies(w.planAny(upgradeTo(last)), plan.Applied)
	w.applies(w.planAny(back), plan.Applied)
	for _, m := range w.machines {
		m.arrivals = nil
	}
}

func TestABinaryThatWasKeptBeforeARollbackIsNotTheOneThatGoesBack(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.goesBackTwoHops("v1.35.4", nextK0s)
		w.failsEarly = nextK0s
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Stopped)
		w.wantAllOn(w.version)
	})
}

func TestABinaryThatWasKeptBeforeARollbackIsNoSignOfProgress(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.goesBackTwoHops(nextK0s, laterK0s)
		p := w.planAny(upgradeTo(nextK0s))
		steps := p.Clusters[0].Steps
		last := w.machines[slices.IndexFunc(w.machines, func(m *fakeMachine) bool { return m.address == string(steps[len(steps)-1].Host) })]
		w.failsOn, w.failsLate = last, nextK0s
		w.applies(p, plan.Stopped)
		w.edit(func() { w.failsLate = ""; w.stop(last) })
		w.applies(p, plan.Applied)
		w.wantAllOn(nextK0s)
	})
}

func TestANewPlanDoesNotCallARollbackDoneThatWasCutOff(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.applies(w.planAny(upgradeTo(nextK0s)), plan.Applied)
		p := w.planAny(rollbackIn(w.world))
		start := slices.IndexFunc(p.Clusters[0].Steps, func(s plan.Step) bool { return s.Action == "start-cluster" })
		cut := *p
		cut.Clusters = slices.Clone(p.Clusters)
		cut.Clusters[0].Steps = p.Clusters[0].Steps[:start+1]
		w.applyAs(t.Context(), "ops", &cut, ApplyOptions{})
		w.planRefuses(rollbackIn(w.world), plan.RefusedUnhealthy, "apply its plan again")
	})
}

func TestALaterBinaryOnDiskIsNotTakenForOneThatRuns(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		for _, m := range w.machines {
			m.runs, m.newBinary = w.version, "v1.35.6"
		}
		w.planRefuses(upgradeTo(nextK0s), plan.RefusedNotReady, "does not run it")
	})
}

func TestTheWayBackNamesTheFolderThatTheApplyWasGiven(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.failsLate = nextK0s
		result := w.applyAs(t.Context(), "ops", w.planAny(upgradeTo(nextK0s)), ApplyOptions{Backups: "/srv/elsewhere"})
		if !strings.Contains(asJSON(result), "--backups /srv/elsewhere") || w.backups[0].Place != "/srv/elsewhere" {
			t.Error(asJSON(result))
		}
	})
}

func TestAnUpgradePlanWithoutItsHostsOrItsPathIsRefused(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		for _, spoil := range []func(*plan.Hop){func(hop *plan.Hop) { hop.Hosts = nil }, func(hop *plan.Hop) { hop.Path = nil }} {
			p, _ := w.planAny(upgradeTo(nextK0s)).withHops(func(hop *plan.Hop) error { spoil(hop); return nil })
			w.sendsNothing(p, plan.RefusedWrongPlay)
		}
	})
}

func TestASpareMachineDoesNotKeepTheUpgradeOfTheOnlyControllerFromResuming(t *testing.T) {
	killedAtEachChange(t, func(w *simulation) plan.Request {
		smallClusters()[2].make(w)
		w.addSpare("spare")
		return withOutage(upgradeTo(nextK0s))
	}, func(w *simulation) {
		time.Sleep(w.startTime)
		if behind := w.notOn(nextK0s, w.machines[:1]); len(behind) > 0 {
			w.t.Errorf("%v is not upgraded", behind)
		}
	})
}
