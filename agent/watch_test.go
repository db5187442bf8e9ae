package agent

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"muster/hostops"
	"muster/internal/lab"
	"muster/inventory"
)

// watch runs until enough says so. Its inventory breaks after the first round.
func (b *bench) watch(repairInterval time.Duration, enough func(Round) bool) {
	b.t.Helper()
	ctx, stop := context.WithCancel(b.t.Context())
	defer stop()
	Watch(ctx, b.fleetAs("ops"), Options{Connect: hostops.Options{SSHConfig: b.SSHConfig()}}, WatchOptions{
		Load:     func() (*inventory.Fleet, error) { return nil, errors.New("broken") },
		Interval: 50 * time.Millisecond, RepairCR: true, RepairInterval: repairInterval,
		OnRound: func(round Round) {
			if (round.LoadError != nil) != (round.Number > 1) || len(round.Audit.Clusters) == 0 || round.Number > 200 {
				b.t.Errorf("round %d: %v, %s", round.Number, round.LoadError, asJSON(round.Audit))
				stop()
			}
			if enough(round) {
				stop()
			}
		},
	})
}

func TestWatchRepairsWhatTwoRoundsSawAtItsRateAndNeverRemoves(t *testing.T) {
	b, first := newCluster(t, lab.Named("a", "b", "c")...)
	second, wedged := b.add("other", lab.Named("a", "b", "c")), b.add("wedged", lab.Named("Node-1", "b", "c"))
	b.must(first.Hosts[0].Stale(), second.Hosts[0].Stale(), wedged.Hosts[0].AskToLeave())
	repairedIn := 0
	b.watch(time.Hour, func(round Round) bool {
		if round.Repair != nil {
			repairedIn = round.Number
		}
		return repairedIn > 0 && round.Number > repairedIn+3
	})
	if restarts := len(first.Changes()) + len(second.Changes()); repairedIn < 2 || restarts != 1 || len(wedged.Changes()) > 0 {
		t.Errorf("round %d; %d restarts; %v", repairedIn, restarts, wedged.Changes())
	}
}

func TestWatchGivesUpOnAHostThatOneRestartDidNotCure(t *testing.T) {
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	b.must(c.Hosts[0].Stale())
	givenUpFor := 0
	b.watch(0, func(round Round) bool {
		if round.Repair != nil {
			b.must(c.Hosts[0].Stale())
		}
		givenUpFor += round.GivenUp
		return givenUpFor > 4
	})
	if diff := cmp.Diff(hostIDs(c.Hosts[0]), sent(c, "")); diff != "" {
		t.Error(diff)
	}
}

func TestWatchNeedsNeitherALoaderNorAListener(t *testing.T) {
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	b.must(c.Hosts[0].Stale())
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	c.Around(func(_ lab.Change, do func()) {
		do()
		stop()
	})
	Watch(ctx, b.fleetAs("ops"), Options{Connect: hostops.Options{SSHConfig: b.SSHConfig()}}, WatchOptions{Interval: 50 * time.Millisecond, RepairCR: true})
	b.finds()
}
