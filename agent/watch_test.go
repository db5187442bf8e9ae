package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"muster/hostops"
	"muster/internal/lab"
	"muster/internal/plan"
	"muster/internal/store"
	"muster/inventory"
)

// watch runs until enough says so. Its inventory breaks after the first round.
func (w *simulation) watch(repairInterval time.Duration, enough func(Round) bool) {
	w.t.Helper()
	ctx, stop := context.WithCancel(w.t.Context())
	defer stop()
	watchWith(ctx, fleetOf(w.worlds...), func() *Agent { return agentIn("ops", w.worlds...) }, WatchOptions{
		Load:     func() (*inventory.Fleet, error) { return nil, errors.New("broken") },
		Interval: time.Minute, RepairCR: true, RepairInterval: repairInterval,
		OnRound: func(round Round) {
			if (round.LoadError != nil) != (round.Number > 1) || len(round.Audit.Clusters) == 0 || round.Number > 200 {
				w.t.Errorf("round %d: %v, %s", round.Number, round.LoadError, asJSON(round.Audit))
				stop()
			}
			if enough(round) {
				stop()
			}
		},
	})
}

func TestWatchRepairsWhatTwoRoundsSawAtItsRateAndNeverRemoves(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, first *simulation) {
		first.makeStale(0)
		second := first.addCluster("198.51.100")
		second.makeStale(0)
		wedged := first.addCluster("203.0.113")
		wedged.capitaliseFirst()
		wedged.askFirstToLeave()
		repairedIn := 0
		first.watch(time.Hour, func(round Round) bool {
			if round.Repair != nil {
				repairedIn = round.Number
			}
			return repairedIn > 0 && round.Number > repairedIn+3
		})
		if restarts := len(first.changes) + len(second.changes); repairedIn < 2 || restarts != 1 || len(wedged.changes) > 0 {
			t.Errorf("round %d; %d restarts; %v", repairedIn, restarts, wedged.changes)
		}
	})
}

func TestWatchGivesUpOnAHostThatOneRestartDidNotCure(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.makeStale(0)
		givenUpFor := 0
		w.watch(0, func(round Round) bool {
			if round.Repair != nil {
				w.makeStale(0)
			}
			for _, hosts := range round.GivenUpOn {
				givenUpFor += len(hosts)
			}
			return givenUpFor > 4
		})
		w.wantChanges("restart on 192.0.2.1")
	})
}

func TestWatchNamesLostClustersOnceAndStopsWhileItsInventoryBlocks(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.addCluster("198.51.100")
		whole := fleetOf(w.worlds...)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		blocked := make(chan struct{})
		defer close(blocked)
		var lost []string
		watchWith(ctx, whole, func() *Agent { return agentIn("ops", w.worlds...) }, WatchOptions{
			Load: func() (*inventory.Fleet, error) {
				if len(lost) == 3 {
					stop()
					<-blocked
				}
				return fleetOf(w.worlds[0]), nil
			},
			Interval: time.Minute,
			OnRound:  func(round Round) { lost = append(lost, fmt.Sprint(round.Lost)) },
		})
		if want := []string{"[]", "[" + whole.Clusters[1].Name + "]", "[]"}; !slices.Equal(lost, want) {
			t.Errorf("got %q, want %q", lost, want)
		}
	})
}

func TestWatchFinishesARepairOnRealEtcdThoughItIsStopped(t *testing.T) {
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	b.must(c.Hosts[0].Stale())
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	c.Around(func(_ lab.Change, do func()) {
		do()
		stop()
	})
	options := Options{Connect: hostops.Options{SSHConfig: b.SSHConfig()}}
	fleet := b.fleetAs("ops")
	Watch(ctx, fleet, options, WatchOptions{
		Load: func() (*inventory.Fleet, error) { return fleet, nil }, OnRound: func(Round) {},
		Interval: 50 * time.Millisecond, RepairCR: true,
	})
	b.finds()
}

func TestWatchSeesABackupAgeAndReadsEachFileOnceAndOutlivesItsStore(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		s := newShelf(t)
		fleet, newAgent := fleetOf(w.worlds...), func() *Agent { return agentIn("ops", w.worlds...) }
		seen, _ := newAgent().Observe(t.Context(), fleet, ObserveOptions{})
		s.like = *newBackupRecord(seen.Clusters[0].Name, &seen.Clusters[0].Hosts[0], false)
		file := s.plant(time.Hour)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var story []string
		// Each of these happens after one round. A round is ten hours, give or take one.
		events := []func(){
			func() { s.spoilUnseen(file) },
			func() { s.must(os.Rename(s.folder, s.folder+".gone")) },
			func() {},
			func() { s.must(os.Rename(s.folder+".gone", s.folder)); s.plant(0) },
			stop,
		}
		watchWith(ctx, fleet, newAgent, WatchOptions{
			Load: func() (*inventory.Fleet, error) { return fleet, nil }, Interval: 10 * time.Hour, Backups: store.Place(s.folder),
			OnRound: func(round Round) {
				d := round.Audit.Clusters[0]
				isStale := slices.ContainsFunc(d.Findings, func(f plan.Finding) bool { return f.Code == "backup-stale" })
				story = append(story, fmt.Sprint(d.Backup.File == file, round.BackupsError != nil, isStale))
				events[round.Number-1]()
			},
		})
		want := []string{"true false false", "true false false", "true true false", "true true true", "false false false"}
		if !slices.Equal(story, want) {
			t.Errorf("as (first file, unreadable, stale), the rounds are %q", story)
		}
	})
}
