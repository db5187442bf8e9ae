package agent

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"muster/agent/internal/executor"
	"muster/cluster"
	"muster/inventory"
	"muster/plays"
)

// DefaultInterval is the usual pause between two rounds of a watch.
const DefaultInterval = 5 * time.Minute

// WatchOptions configures Watch.
type WatchOptions struct {
	// Load, if set, is called before each round but the first. After an error,
	// the last good fleet is kept.
	Load func() (*inventory.Fleet, error)
	// Interval is the pause between rounds, give or take a tenth; DefaultInterval unless set.
	Interval      time.Duration
	Observe       ObserveOptions
	TargetVersion plays.Version
	// CertWarning is as in [AuditOptions].
	CertWarning time.Duration
	// RepairCR applies the play repair-cr, to one cluster per RepairInterval at most.
	RepairCR       bool
	RepairInterval time.Duration
	// StateDir is the folder of the journal.
	StateDir string
	// OnRound, if set, is called after each audit, and again if a repair followed it.
	OnRound func(Round)
}

// Round is the state of a watch.
type Round struct {
	// Number counts the audits, from 1.
	Number int
	Audit  *Audit
	Took   time.Duration
	// LoadError is why an older inventory is in use, if one is.
	LoadError error
	// Repair is the receipt of this round's repair, if there was one.
	Repair *Result
	// GivenUp counts the hosts that one restart did not cure.
	GivenUp int
}

// Watch audits a fleet until ctx ends, and then returns once any step in hand
// is finished. It never removes a member. Each round reads host keys and
// ssh_config anew.
func Watch(ctx context.Context, fleet *inventory.Fleet, options Options, watch WatchOptions) {
	watchWith(ctx, fleet, func() *Agent { return New(options) }, watch)
}

func watchWith(ctx context.Context, fleet *inventory.Fleet, newAgent func() *Agent, watch WatchOptions) {
	w := &watcher{WatchOptions: watch, fleet: fleet, restarted: map[hostKey]bool{}}
	if w.Interval <= 0 {
		w.Interval = DefaultInterval
	}
	if w.OnRound == nil {
		w.OnRound = func(Round) {}
	}
	for number := 1; ; number++ {
		round := Round{Number: number}
		if number > 1 && w.Load != nil {
			loaded, err := w.Load()
			round.LoadError = err
			if err == nil {
				w.fleet = loaded
			}
		}
		a := newAgent()
		w.round(ctx, a, round)
		a.Close()
		pause := w.Interval - w.Interval/10 + rand.N(w.Interval/5+1) //nolint:gosec // Jitter needs no secrecy.
		if executor.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// A hostKey names a host across the fleet.
type hostKey struct {
	cluster cluster.Name
	host    cluster.HostID
}

// A cure is a step, as far as it stays the same from round to round.
type cure struct {
	hostKey
	action plays.Action
	name   string
}

type watcher struct {
	WatchOptions
	fleet *inventory.Fleet
	// due holds the cures that the round before called for.
	due map[cure]bool
	// restarted holds the hosts that have had their restart, and have not been
	// seen well since.
	restarted  map[hostKey]bool
	lastRepair time.Time
	// lastCluster had the latest turn, so that one that fails cannot take them all.
	lastCluster int
}

func (w *watcher) round(ctx context.Context, a *Agent, round Round) {
	began := time.Now()
	observations, err := a.Observe(ctx, w.fleet, w.Observe)
	if err != nil {
		return
	}
	round.Audit = NewAudit(observations, AuditOptions{TargetVersion: w.TargetVersion, CertWarning: w.CertWarning, Ignores: w.fleet.Ignores})
	round.Took = time.Since(began)
	var plan *Plan
	if w.RepairCR {
		w.forgetTheCured(round.Audit)
		plan = w.choose(observations)
		round.GivenUp = len(w.restarted)
	}
	w.OnRound(round)
	if plan == nil {
		return
	}
	w.lastRepair = time.Now()
	round.Repair, err = a.Apply(ctx, plan, w.fleet, ApplyOptions{StateDir: w.StateDir})
	if err != nil {
		a.log.Error("cannot repair", "error", err)
		return
	}
	for _, step := range round.Repair.Clusters[0].Steps {
		if step.Action == plays.ActionRestart && (step.Outcome == Applied || step.Outcome == Stopped) {
			w.restarted[hostKey{plan.Clusters[0].Name, step.Host}] = true
		}
	}
	w.OnRound(round)
}

func (w *watcher) forgetTheCured(audit *Audit) {
	for s := range w.restarted {
		i := slices.IndexFunc(audit.Clusters, func(c plays.Diagnosis) bool { return c.Name == s.cluster })
		if i < 0 || audit.Clusters[i].Complete && !slices.ContainsFunc(audit.Clusters[i].Findings, func(f plays.Finding) bool {
			e, _ := plays.Explain(f.Code)
			return f.Host == s.host && (e.Play == plays.RepairCR || f.Code == plays.MemberDown)
		}) {
			delete(w.restarted, s)
		}
	}
}

// choose returns a plan for one cluster, or nil. A step must be called for in
// two rounds running, so that a controller in mid-start is left alone.
func (w *watcher) choose(observations *Observations) *Plan {
	plan, err := NewPlan(observations, []Request{{Play: plays.RepairCR}}, 0)
	if err != nil {
		return nil
	}
	chosen := -1
	wasDue := w.due
	w.due = map[cure]bool{}
	for turn := range plan.Clusters {
		i := (w.lastCluster + 1 + turn) % len(plan.Clusters)
		c := &plan.Clusters[i]
		c.Refusals = []plays.Refusal{}
		c.Steps = slices.DeleteFunc(c.Steps, func(step plays.Step) bool {
			k := cure{hostKey{c.Name, step.Host}, step.Action, step.Resource.Name}
			w.due[k] = true
			return !wasDue[k] || step.Action == plays.ActionRestart && w.restarted[k.hostKey]
		})
		if len(c.Steps) > 0 && chosen < 0 {
			chosen = i
		}
	}
	if chosen < 0 || !w.lastRepair.IsZero() && time.Since(w.lastRepair) < w.RepairInterval {
		return nil
	}
	w.lastCluster = chosen
	plan.Clusters = plan.Clusters[chosen : chosen+1]
	plan.Digest, err = seal(plan)
	if err != nil {
		return nil
	}
	return plan
}
