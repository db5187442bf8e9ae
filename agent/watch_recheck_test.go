package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/inventory"
)

// traffic counts what the agents of a watch send, and what they hold open.
type traffic struct {
	mu                  sync.Mutex
	sent                map[string]int
	connections, agents int
}

func (t *traffic) note(count func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	count()
}

// take describes what was sent since the last call.
func (t *traffic) take() string {
	var words []string
	for _, kind := range slices.Sorted(maps.Keys(t.sent)) {
		words = append(words, fmt.Sprint(t.sent[kind], " ", kind))
	}
	clear(t.sent)
	return strings.Join(words, ", ")
}

type countingDialer struct {
	dialer
	*traffic
}

func (d countingDialer) Reader(h inventory.Host, distribution cluster.Distribution) hostReader {
	return &countingReader{hostReader: d.dialer.Reader(h, distribution), traffic: d.traffic}
}

func (d countingDialer) Close() { d.note(func() { d.agents-- }) }

type countingReader struct {
	hostReader
	*traffic
	connected bool
}

func (r *countingReader) send(kind string) {
	r.note(func() {
		r.sent[kind]++
		if !r.connected {
			r.sent["login"]++
			r.connections++
		}
		r.connected = true
	})
}

func (r *countingReader) Probe(ctx context.Context, needs op.Needs) (cluster.Host, cluster.Listing) {
	r.send(map[bool]string{true: "probe", false: "probe without member-list"}[needs.CrossCheck])
	return r.hostReader.Probe(ctx, needs)
}

func (r *countingReader) Recheck(ctx context.Context, earlier cluster.Host, itsTurn bool) (cluster.Host, cluster.Listing, bool) {
	r.send(map[bool]string{true: "turn of " + earlier.Hostname, false: "recheck"}[itsTurn])
	return r.hostReader.Recheck(ctx, earlier, itsTurn)
}

func (r *countingReader) Close() {
	r.note(func() {
		if r.connected {
			r.connections--
		}
		r.connected = false
	})
}

// watchTraffic calls after with each round and its traffic, until that returns false. Nothing may be left open then.
func (w *simulation) watchTraffic(options WatchOptions, after func(round Round, sent string) bool) {
	w.t.Helper()
	ctx, stop := context.WithCancel(w.t.Context())
	defer stop()
	counts := &traffic{sent: map[string]int{}}
	if options.Load == nil {
		options.Load = func() (*inventory.Fleet, error) { return fleetOf(w.worlds...), nil }
	}
	options.OnRound = func(round Round) {
		if counts.agents > len(w.worlds) {
			w.t.Errorf("round %d has left %d agents open", round.Number, counts.agents)
		}
		if !after(round, counts.take()) {
			stop()
		}
	}
	watchWith(ctx, fleetOf(w.worlds...), func() *Agent {
		a := agentIn("ops", w.worlds...)
		a.dialer = countingDialer{a.dialer, counts}
		counts.agents++
		return a
	}, options)
	if counts.connections != 0 || counts.agents != 0 {
		w.t.Errorf("%d connections and %d agents are still open", counts.connections, counts.agents)
	}
}

const freshAudit = "3 login, 3 probe"

func TestWatchAuditsAHealthyClusterOnlyNowAndThenOverTheSameConnections(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		var rounds []string
		w.watchTraffic(WatchOptions{Interval: time.Minute, AuditEvery: 7}, func(round Round, sent string) bool {
			rounds = append(rounds, fmt.Sprint(sent, "; ", round.Rechecked))
			return round.Audit.Complete() && len(rounds) < 9
		})
		turnOf := func(i int) string { return "2 recheck, 1 turn of " + w.machines[i].name + "; 1" }
		const plain = "3 recheck; 1"
		want := []string{
			freshAudit + "; 0", plain, turnOf(0), plain, turnOf(1), plain, turnOf(2), "3 login, 3 probe without member-list; 0", plain,
		}
		if !slices.Equal(rounds, want) {
			t.Errorf("got %q,\nwant %q", rounds, want)
		}
	})
}

func TestWatchAuditsAboutHourlyWhateverItsFlags(t *testing.T) {
	for _, interval := range []time.Duration{10 * time.Minute, 25 * time.Minute, 50 * time.Minute} {
		inMemory(t, 3, func(t *testing.T, w *simulation) {
			audited := time.Now()
			w.watchTraffic(WatchOptions{Interval: interval, AuditEvery: 1000}, func(round Round, sent string) bool {
				if age := time.Since(audited); age > 70*time.Minute {
					t.Errorf("with rounds of %v, an audit has lasted for %v", interval, age)
				}
				if strings.Contains(sent, "probe") {
					audited = time.Now()
				}
				return round.Number < 20
			})
		})
	}
}

func TestWatchShowsALostMemberInTheNextRoundAndAuditsForAsLongAsAFaultLasts(t *testing.T) {
	for code, fault := range map[string]struct {
		spoil   func(w *simulation, i int)
		shownIn int
	}{
		"member-down":      {func(w *simulation, i int) { w.edit(func() { w.stop(w.machines[i]) }) }, 2},
		"host-unreachable": {func(w *simulation, i int) { w.edit(func() { w.entries[i].unreachable = true }) }, 2},
		"cr-status-stale":  {(*simulation).makeStale, 3},
	} {
		for i := range 3 {
			inMemory(t, 3, func(t *testing.T, w *simulation) {
				w.watchTraffic(WatchOptions{Interval: time.Minute}, func(round Round, sent string) bool {
					if round.Number == 1 {
						fault.spoil(w, i)
					}
					found := strings.Contains(asJSON(round.Audit), `"`+code+`"`)
					if found != (round.Number >= fault.shownIn) || round.Number == 4 && strings.Contains(sent, "recheck") {
						t.Errorf("%s on host %d, round %d: found %v after %s", code, i, round.Number, found, sent)
					}
					return round.Number < 4
				})
			})
		}
	}
}

func TestWatchAuditsInEachRoundIfItIsToldToOrTheInventoryChanges(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		relabel := func() (*inventory.Fleet, error) {
			fleet := fleetOf(w.worlds...)
			fleet.Clusters[0].Labels = map[string]string{"at": time.Now().String()}
			return fleet, nil
		}
		for _, options := range []WatchOptions{{Interval: time.Minute, AuditEvery: 1}, {Interval: time.Minute, Load: relabel}} {
			w.watchTraffic(options, func(round Round, sent string) bool {
				if sent != freshAudit {
					t.Errorf("round %d has sent %s", round.Number, sent)
				}
				return round.Number < 3
			})
		}
	})
}

func TestAWatchKeepsNoMoreConnectionsThanItHasDescriptorsFor(t *testing.T) {
	for openFiles, want := range map[uint64]int{256: 0, 1024: 0, 4096: 1984, 1 << 20: mostKeptConnections} {
		if got := connectionsToKeep(openFiles, defaultParallel(openFiles)); got != want {
			t.Errorf("with %d descriptors, it keeps %d, and not %d", openFiles, got, want)
		}
	}
}
