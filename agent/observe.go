package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"muster/agent/internal/executor"
	"muster/cluster"
	"muster/internal/op"
	"muster/inventory"
	"muster/plays"
)

// How long a learner or an unstarted voter is watched before it counts as stuck.
const (
	DefaultSettle = 15 * time.Second
	// removalSettle applies where a learner may be removed without being named.
	removalSettle = 5 * time.Minute
)

// needsOfChecks is what the checks of an audit need.
var needsOfChecks = op.Needs{
	CrossCheck: true, Readiness: true, Paths: true, Settings: true, DryRun: true, StoredInDoubt: true, Rejections: true,
}

// ObserveOptions adjusts Observe.
type ObserveOptions struct {
	// Settle is the time between the two looks at a cluster that has a learner
	// or an unstarted voter; usually DefaultSettle.
	Settle time.Duration
	Shard  Shard
	// Needs are read beside what the checks of an audit need.
	op.Needs

	// repeated is set by a watch, which must not read a whole database in each round while the cluster is at work.
	repeated bool
}

// Observe reads every controller of the fleet and changes nothing. A host that
// fails is part of the result; the only error is ctx's.
func (a *Agent) Observe(ctx context.Context, fleet *inventory.Fleet, options ObserveOptions) (*Observations, error) {
	clusters := options.Shard.of(fleet.Clusters)
	all := newObservations(options.Shard)
	counted := a.counter(clusters)
	all.Clusters = a.observeEach(ctx, len(clusters), func(i int) *survey {
		s := a.newSurvey(clusters[i], closeAfterUse)
		s.onProbed = counted
		return s
	}, options)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return all, nil
}

func newObservations(shard Shard) *Observations {
	return &Observations{Header: header(KindObservations), CreatedAt: now(), Shard: shard}
}

// observeEach asks for a cluster's survey only when it is that cluster's turn.
func (a *Agent) observeEach(ctx context.Context, clusters int, surveyOf func(i int) *survey, options ObserveOptions) []cluster.Observation {
	all := make([]cluster.Observation, clusters)
	var first errgroup.Group
	var second sync.WaitGroup
	first.SetLimit(a.slots.count())
	for i := range all {
		first.Go(func() error {
			s, obs := surveyOf(i), &all[i]
			needs := options.With(needsOfChecks)
			needs.CrossCheck = !s.skipsCrossCheck
			*obs = s.observeSettled(ctx, needs)
			if takesLonger(obs, options) {
				second.Go(func() {
					s.observeSlowly(ctx, needs, obs, options)
					s.finish(ctx, obs, options)
				})
			} else {
				s.finish(ctx, obs, options)
			}
			return nil
		})
	}
	_ = first.Wait()
	second.Wait()
	return all
}

// observeSettled observes a second time if the first may have met an election, or a change of the membership.
func (s *survey) observeSettled(ctx context.Context, needs op.Needs) cluster.Observation {
	obs := s.observe(ctx, needs)
	// Subtract the time already spent from the wait for an election.
	electionLeft := 4*s.agent.timing.poll - time.Since(s.lastAnswer())
	// A second observation counts no host twice, and costs no second timeout.
	s.onProbed = func() {}
	s.excludeFailed(&obs)
	if plays.MembershipOf(&obs).Disputed || slices.ContainsFunc(obs.Hosts, leaderless) && executor.Sleep(ctx, electionLeft) == nil {
		return s.observe(ctx, needs)
	}
	return obs
}

func (s *survey) finish(ctx context.Context, obs *cluster.Observation, options ObserveOptions) {
	s.askAboutUpgrade(ctx, options.Needs, obs)
	s.closeWorkers()
	obs.DropAgreed()
}

func takesLonger(obs *cluster.Observation, options ObserveOptions) bool {
	full, _ := plays.FullestMember(obs)
	return len(plays.Unsettled(obs)) > 0 || options.Deep || slices.ContainsFunc(obs.Hosts, plays.APIInDoubt) || full != ""
}

// observeSlowly runs the checks that have to wait, outside the worker pool.
func (s *survey) observeSlowly(ctx context.Context, needs op.Needs, obs *cluster.Observation, options ObserveOptions) {
	s.awaitAPIs(ctx, needs, obs)
	if earlier := plays.Unsettled(obs); len(earlier) > 0 {
		level := hclog.Info
		if options.Settle > DefaultSettle {
			// So long a silence would look like a hang.
			level = hclog.Warn
		}
		s.agent.log.Log(level, "waiting to see whether a joining member is stuck; --settle sets how long",
			"cluster", obs.Name, "wait", options.Settle)
		if executor.Sleep(ctx, options.Settle) != nil {
			return
		}
		*obs = s.observe(ctx, needs)
		obs.Earlier = earlier
		obs.SettledSeconds = int(options.Settle.Seconds())
	}
	if options.Deep {
		s.observeDeeply(ctx, obs)
	}
	if full, alarmed := plays.FullestMember(obs); alarmed || !options.repeated {
		s.askForContents(ctx, obs, full)
	}
}

// awaitAPIs tells an API server that is starting from one that will never be ready. Only time shows that.
// One that has run for long is observed a second time too, since it may have been caught as it stopped.
func (s *survey) awaitAPIs(ctx context.Context, needs op.Needs, obs *cluster.Observation) {
	deadline := time.Now().Add(plays.APIGrace)
	for unsure := plays.APIInDoubt; slices.ContainsFunc(obs.Hosts, unsure) && time.Now().Before(deadline); unsure = plays.APIStarting {
		s.agent.log.Debug("an API server is not ready; reading it again", "cluster", obs.Name)
		if executor.Sleep(ctx, 8*s.agent.timing.poll) != nil {
			return
		}
		*obs = s.observe(ctx, needs)
	}
}

// leaderless is how a voter looks that is cut off, and also one that is only in
// an election, which takes a second or two.
func leaderless(h cluster.Host) bool { return len(h.Etcd.Members) > 0 && !h.Etcd.Linearizable }

func (a *Agent) counter(clusters []inventory.Cluster) func() {
	if a.progress == nil {
		return func() {}
	}
	var mu sync.Mutex
	var done, total int
	for _, c := range clusters {
		total += len(c.Hosts)
	}
	return func() {
		mu.Lock()
		defer mu.Unlock()
		done++
		a.progress(done, total)
	}
}
