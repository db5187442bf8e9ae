package agent

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"muster/agent/internal/executor"
	"muster/cluster"
	"muster/internal/plan"
	"muster/internal/store"
	"muster/inventory"
	"muster/plays"
)

// WatchOptions configures Watch.
type WatchOptions struct {
	// Load is called before each round but the first. After an error,
	// the last good fleet is kept.
	Load func() (*inventory.Fleet, error)
	// Interval is the pause between rounds, give or take a tenth.
	Interval time.Duration
	// AuditEvery is the number of rounds from one audit of a healthy cluster to the next; DefaultAuditEvery unless set.
	AuditEvery int
	Observe    ObserveOptions
	// Targets and CertWarning are as in [AuditOptions].
	Targets     []plays.Target
	CertWarning time.Duration
	// Backups, if set, is judged in each round, by BackupMaxAge as in [AuditOptions].
	Backups      store.Place
	BackupMaxAge time.Duration
	// RepairCR applies the play repair-cr, to one cluster per RepairInterval at most.
	RepairCR       bool
	RepairInterval time.Duration
	// StateDir is the folder of the journal.
	StateDir string
	// OnRound is called after each audit, and again if a repair followed it.
	OnRound func(Round)
}

// Round is the state of a watch.
type Round struct {
	// Number counts the audits, from 1.
	Number int
	Audit  *Audit
	Took   time.Duration
	// Rechecked counts the clusters that had not changed, and so were not audited again.
	Rechecked int
	// LoadError is why an older inventory is in use, if one is.
	LoadError error
	// BackupsError is why the backups are judged as an earlier round saw them, or not at all.
	BackupsError error
	// Repair is the receipt of this round's repair, if there was one.
	Repair *Result
	// GivenUpOn names the hosts that one restart did not cure.
	GivenUpOn map[cluster.Name][]cluster.HostID
	// Lost are the clusters that the inventory had in the round before, and has no longer.
	Lost []cluster.Name
}

// Watch audits a fleet until ctx ends, and then returns once any step that has begun
// is finished. It never removes a member. Each audit reads host keys and
// ssh_config anew.
func Watch(ctx context.Context, fleet *inventory.Fleet, options Options, watch WatchOptions) {
	watchWith(ctx, fleet, func() *Agent { return New(options) }, watch)
}

func watchWith(ctx context.Context, fleet *inventory.Fleet, newAgent func() *Agent, watch WatchOptions) {
	w := &watcher{WatchOptions: watch, fleet: fleet, newAgent: newAgent, restarted: map[hostKey]bool{}}
	defer finishOrLeave(w.steady.close)
	w.AuditEvery = cmp.Or(w.AuditEvery, DefaultAuditEvery)
	w.Observe.Recheck = w.AuditEvery > 1 && 2*w.Interval <= longestWithoutAudit
	w.Observe.repeated = true
	w.Observe.Upgrade = len(w.Targets) > 0
	for number := 1; ; number++ {
		w.round(ctx, number)
		pause := w.Interval - w.Interval/10 + rand.N(w.Interval/5+1) //nolint:gosec // Jitter needs no secrecy.
		if executor.Sleep(ctx, pause) != nil {
			return
		}
	}
}

type watcher struct {
	WatchOptions
	fleet    *inventory.Fleet
	newAgent func() *Agent
	steady   steadyClusters
	// catalog is the last that could be read.
	catalog *Catalog
	// due holds the cures that the round before called for.
	due map[cure]bool
	// restarted holds the hosts that have had their restart, and have not been
	// seen well since.
	restarted  map[hostKey]bool
	lastRepair time.Time
	// lastCluster was the last to be repaired. The next round begins after it, so that one that fails cannot block the rest.
	lastCluster int
}

// A reading is what a round begins with.
type reading struct {
	Round
	fleet        *inventory.Fleet
	catalog      *Catalog
	observations *Observations
}

// read touches no state of the watcher's but the steady clusters, which have a lock, so that a round can walk away from it.
func (w *watcher) read(ctx context.Context, number int, fleet *inventory.Fleet, catalog *Catalog) reading {
	r := reading{Round: Round{Number: number}, fleet: fleet, catalog: catalog}
	if number > 1 {
		var loaded *inventory.Fleet
		if loaded, r.LoadError = w.Load(); r.LoadError == nil {
			r.fleet = loaded
			r.Lost = lostClusters(fleet, loaded)
		}
	}
	a := w.newAgent()
	began := time.Now()
	r.observations, r.Rechecked = w.steady.observe(ctx, a, r.fleet, w.WatchOptions)
	if w.Backups != "" && r.observations != nil {
		r.BackupsError = r.readBackups(ctx, w.Backups, a.stores)
	}
	r.Took = time.Since(began)
	return r
}

// readBackups fetches only the files that are new since the last round. If it fails, the backups that were seen then go on ageing.
func (r *reading) readBackups(ctx context.Context, place store.Place, options store.Options) error {
	catalog, err := readCatalog(ctx, place, observedIn(r.observations), options, r.catalog)
	if err != nil {
		return err
	}
	defer catalog.Close()
	if err := catalog.CheckNewest(ctx, r.observations); err != nil {
		return err
	}
	r.catalog = catalog
	return nil
}

func lostClusters(earlier, later *inventory.Fleet) (lost []cluster.Name) {
	kept := map[string]bool{}
	for _, c := range later.Clusters {
		kept[c.Name] = true
	}
	for _, c := range earlier.Clusters {
		if !kept[c.Name] {
			lost = append(lost, cluster.Name(c.Name))
		}
	}
	return lost
}

// closingTime is how long a watch that is told to stop waits for its connections to close.
const closingTime = 2 * time.Second

func finishOrLeave(work func()) {
	done := make(chan struct{})
	go func() {
		work()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(closingTime):
	}
}

func (w *watcher) round(ctx context.Context, number int) {
	// No context ends the read of a file on a dead network mount, or of a pipe that nobody writes to.
	done := make(chan reading, 1)
	go func(fleet *inventory.Fleet, catalog *Catalog) { done <- w.read(ctx, number, fleet, catalog) }(w.fleet, w.catalog)
	select {
	case r := <-done:
		if r.observations != nil && ctx.Err() == nil {
			w.fleet, w.catalog = r.fleet, r.catalog
			w.judge(ctx, r.Round, r.observations)
		}
	case <-ctx.Done():
	}
}

// judge reports the round, and makes its repair.
func (w *watcher) judge(ctx context.Context, round Round, observations *Observations) {
	round.Audit = NewAudit(observations, AuditOptions{
		Targets: w.Targets, CertWarning: w.CertWarning, Ignores: w.fleet.Ignores, Backups: w.catalog, BackupMaxAge: w.BackupMaxAge,
	})
	var p *Plan
	if w.RepairCR {
		w.forgetTheCured(round.Audit)
		p = w.choose(observations)
		round.GivenUpOn = map[cluster.Name][]cluster.HostID{}
		for key := range w.restarted {
			round.GivenUpOn[key.cluster] = append(round.GivenUpOn[key.cluster], key.host)
		}
	}
	w.OnRound(round)
	if p == nil {
		return
	}
	w.lastRepair = time.Now()
	a := w.newAgent()
	defer a.Close()
	var err error
	round.Repair, err = a.Apply(ctx, p, w.fleet, ApplyOptions{StateDir: w.StateDir})
	if err != nil {
		a.log.Error("cannot repair", "error", err)
		return
	}
	for _, step := range round.Repair.Clusters[0].Steps {
		if step.Action == plan.ActionRestart && (step.Outcome == plan.Applied || step.Outcome == plan.Stopped) {
			w.restarted[hostKey{p.Clusters[0].Name, step.Host}] = true
		}
	}
	w.OnRound(round)
}
