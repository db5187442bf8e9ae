package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

var restartSites = plan.Request{Play: plan.Restart, AllowOutage: true}

// withSites makes the fleet so many sites with one controller, of which every other is on kine.
func withSites(t *testing.T, count int, test func(*testing.T, *simulation)) {
	t.Helper()
	inMemory(t, 1, func(t *testing.T, w *simulation) {
		w.worlds = nil
		for i := range count {
			site := newSite(fmt.Sprint("10.0.", i), i+1, i%2 == 0)
			site.consentTo(restartSites)
			site.startTime = 10 * time.Second
			w.worlds = append(w.worlds, site)
		}
		w.world = w.worlds[0]
		test(t, w)
	})
}

func setOffline(offline bool, sites ...*world) {
	for _, site := range sites {
		site.edit(func() { site.entries[0].unreachable = offline })
	}
}

func (w *simulation) wantLeft(result *Result, applied, left int) {
	w.t.Helper()
	if result.Count(plan.Applied) != applied || result.Left != left || result.Count(plan.Unreachable) != left {
		w.t.Fatalf("want %d applied and %d unreachable: %.3000s", applied, left, asJSON(result))
	}
}

func TestAHundredSitesAreRestartedInWavesAndASecondApplyFinishesThoseThatWereOffline(t *testing.T) {
	withSites(t, 100, func(t *testing.T, w *simulation) {
		// Of the first, the plan knows nothing but the address. The very first would have been the canary.
		var offlineAllAlong, offlineSincePlan []*world
		for i := 0; i < 100; i += 20 {
			offlineAllAlong = append(offlineAllAlong, w.worlds[i])
			offlineSincePlan = append(offlineSincePlan, w.worlds[i+11])
		}
		offline := slices.Concat(offlineAllAlong, offlineSincePlan)
		setOffline(true, offlineAllAlong...)
		p := w.planAny(restartSites)
		setOffline(true, offlineSincePlan...)

		var mu sync.Mutex
		restarts := map[time.Time]int{}
		contacted := map[*world]bool{}
		for _, site := range w.worlds {
			site.around = func(_ change, do func()) error {
				do()
				mu.Lock()
				defer mu.Unlock()
				restarts[time.Now()]++
				return nil
			}
			site.beforeProbe = func(*entry) *cluster.Failure {
				mu.Lock()
				defer mu.Unlock()
				contacted[site] = true
				return nil
			}
		}
		options := ApplyOptions{Canary: 1, Serial: 10, StateDir: t.TempDir()}
		w.wantLeft(w.applyAs(t.Context(), "ops", p, options), 90, 10)
		if most := mostWithin(restarts, w.startTime); most != options.Serial {
			t.Errorf("%d sites were down at once", most)
		}

		clear(contacted)
		setOffline(false, offline...)
		w.wantLeft(w.applyAs(t.Context(), "ops", p, options), 10, 0)
		for i, site := range w.worlds {
			if m := site.machines[0]; m.starts != 2 || !m.served || contacted[site] != slices.Contains(offline, site) {
				t.Errorf("site %d: %d starts, serves: %t, contacted again: %t", i, m.starts, m.served, contacted[site])
			}
		}

		// Another operator has no journal, and must not restart anything either.
		w.wantLeft(w.applyAs(t.Context(), "other", p, ApplyOptions{Serial: 10}), 0, 0)
	})
}

// mostWithin is the largest number of events in any span of that length.
func mostWithin(events map[time.Time]int, span time.Duration) (most int) {
	for from := range events {
		sum := 0
		for at, count := range events {
			if !at.Before(from) && at.Sub(from) < span {
				sum += count
			}
		}
		most = max(most, sum)
	}
	return most
}

func TestASiteThatDoesNotComeBackEndsTheRolloutOnEveryApply(t *testing.T) {
	goesOffline := func(w *world) { w.entries[0].unreachable = true }
	staysDown := func(w *world) { w.stop(w.machines[0]) }
	for _, plannedLate := range []bool{false, true} {
		for _, fails := range []func(*world){goesOffline, staysDown} {
			withSites(t, 3, func(t *testing.T, w *simulation) {
				setOffline(plannedLate, w.world)
				p := w.planAny(restartSites)
				setOffline(false, w.world)
				w.around = func(_ change, do func()) error {
					do()
					w.edit(func() { fails(w.world) })
					return nil
				}
				options := ApplyOptions{StateDir: t.TempDir()}
				for range 2 {
					if result := w.applyAs(t.Context(), "ops", p, options); result.Count(plan.NotAttempted) != 2 || result.Left != 3 {
						t.Fatal(asJSON(result))
					}
				}
			})
		}
	}
}

func TestAnEntryThatFollowsATornOneStillEndsTheRollout(t *testing.T) {
	withSites(t, 3, func(t *testing.T, w *simulation) {
		p := w.planAny(restartSites)
		options := ApplyOptions{StateDir: t.TempDir()}
		// A full disk has cut the last entry short, so the first of this plan lands on the same line.
		torn := []byte(`{"apiVersion":"muster/v1","kind":"Jour`)
		if err := os.WriteFile(filepath.Join(options.StateDir, JournalName), torn, 0o600); err != nil {
			t.Fatal(err)
		}
		w.around = func(_ change, do func()) error {
			do()
			setOffline(true, w.world)
			return nil
		}
		for range 2 {
			if result := w.applyAs(t.Context(), "ops", p, options); result.Count(plan.NotAttempted) != 2 {
				t.Fatal(asJSON(result))
			}
		}
	})
}

func TestASiteThatWasFinishedAndHasFailedSinceIsContactedAgain(t *testing.T) {
	withSites(t, 2, func(t *testing.T, w *simulation) {
		p := w.planAny(restartSites)
		options := ApplyOptions{StateDir: t.TempDir()}
		setOffline(true, w.worlds...)
		setOffline(false, w.world)
		w.wantLeft(w.applyAs(t.Context(), "ops", p, options), 1, 1)

		setOffline(true, w.world)
		first := *p
		first.Clusters = p.Clusters[:1]
		w.wantLeft(w.applyAs(t.Context(), "ops", &first, options), 0, 1)
		w.wantLeft(w.applyAs(t.Context(), "ops", p, options), 0, 2)
	})
}

func TestOnlyWhatWasApprovedIsDoneToASiteThatWasUnreachable(t *testing.T) {
	for name, c := range map[string]struct {
		request   plan.Request
		meanwhile func(*world)
		want      plan.Outcome
	}{
		"without consent to the outage": {plan.Request{Play: plan.Restart}, func(*world) {}, plan.Unreachable},
		"with a guard that refuses":     {restartSites, func(w *world) { w.machines[0].badConfig = true }, plan.Refused},
		"with more members":             {restartSites, func(w *world) { w.add(w.real, "192.0.2.99", true) }, plan.Refused},
		"restarted since the plan":      {restartSites, func(w *world) { w.start(w.machines[0]) }, plan.Unchanged},
	} {
		withSites(t, 2, func(t *testing.T, w *simulation) {
			site := w.worlds[1]
			w.worlds = w.worlds[1:]
			setOffline(true, site)
			p := w.planAny(c.request)
			time.Sleep(time.Hour)
			setOffline(false, site)
			site.edit(func() { c.meanwhile(site) })
			time.Sleep(time.Hour)
			if result := w.applyAs(t.Context(), "ops", p, ApplyOptions{}); result.Clusters[0].Outcome != c.want || len(site.changes) > 0 {
				t.Errorf("%s: %s", name, asJSON(result))
			}
		})
	}
}

func TestTheJournalOfAnEarlierPlanWithTheSameDigestSparesNoSite(t *testing.T) {
	withSites(t, 3, func(t *testing.T, w *simulation) {
		options := ApplyOptions{StateDir: t.TempDir()}
		var digests []Digest
		for range 2 {
			for _, site := range []*world{w.worlds[0], w.worlds[2]} {
				site.edit(func() { site.stop(site.machines[0]) })
			}
			p := w.planAny(plan.Request{Play: plan.Repair})
			digests = append(digests, p.Digest)
			setOffline(true, w.worlds[2])
			w.wantLeft(w.applyAs(t.Context(), "ops", p, options), 1, 1)
			setOffline(false, w.worlds[2])
			time.Sleep(time.Hour)
		}
		if digests[0] != digests[1] {
			t.Error("the plans differ, so this proves nothing")
		}
	})
}

func TestWhatIfKnowsThatASiteOnKineGoesDownWithItsController(t *testing.T) {
	withSites(t, 1, func(t *testing.T, w *simulation) {
		d := NewAudit(w.observe(), AuditOptions{}).Clusters[0]
		gone, _, _ := fateOf(d, d.Hosts, false)
		if spared, _, _ := fateOf(d, nil, false); gone.Fate != LosesQuorum || spared.Fate != KeepsQuorum {
			t.Errorf("its fates are %s and %s", gone.Fate, spared.Fate)
		}
	})
}
