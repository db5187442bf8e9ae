package agent

import (
	"context"
	"math"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/inventory"
	"muster/plays"
)

// A watch audits a healthy cluster only now and then. In the rounds between, it rechecks the cluster over the connections
// of that audit, and audits it in the same round if anything has changed. Every audit logs in anew, so that a key which
// no longer works is noticed. An apply never sees a recheck, since it observes the cluster itself.

const (
	// DefaultAuditEvery is an hour's rounds at the default interval.
	DefaultAuditEvery = 12
	// longestWithoutAudit is an hour, and the tenth by which each pause may be longer.
	longestWithoutAudit = 66 * time.Minute
	// mostKeptConnections bounds the memory that they take. Further hosts are logged in to in each round.
	mostKeptConnections = 4096
)

// A steadyCluster was healthy at its last audit, and has not changed since.
type steadyCluster struct {
	survey *survey
	// auditedBy is the agent whose bastions its connections go through.
	auditedBy *Agent
	audited   time.Time
	rechecks  int
	obs       cluster.Observation
}

// steadyClusters is what a watch carries from round to round. The zero value is usable.
type steadyClusters struct {
	// mu is held for a round, so that close waits for one that the watch has walked away from.
	mu     sync.Mutex
	byName map[string]*steadyCluster
	agents []*Agent
}

// observe is [Agent.Observe] for a watch, and also says how many clusters needed no audit. It takes over the closing of the agent.
func (all *steadyClusters) observe(ctx context.Context, a *Agent, fleet *inventory.Fleet, w WatchOptions) (_ *Observations, rechecked int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.agents = append(all.agents, a)
	defer all.closeUnusedAgents()
	clusters := w.Observe.Shard.of(fleet.Clusters)
	observations := newObservations(w.Observe.Shard)
	observations.Clusters = make([]cluster.Observation, len(clusters))
	earlier := all.byName
	all.byName = recheckAll(ctx, a, clusters, earlier, w)
	room := connectionsToKeep(openFileLimit(), a.slots.count())
	for name, c := range earlier {
		if all.byName[name] == nil {
			c.survey.close()
		} else {
			room -= len(c.obs.Hosts)
		}
	}

	var due []int
	var surveys []*survey
	for i, listed := range clusters {
		if c := all.byName[listed.Name]; c != nil {
			observations.Clusters[i] = c.obs
			continue
		}
		s := a.newSurvey(listed, keepOpen)
		if room -= len(listed.Hosts); room < 0 || !w.Observe.Recheck {
			s.afterUse = closeAfterUse
		}
		s.skipsCrossCheck = earlier[listed.Name] != nil && earlier[listed.Name].isDue(w)
		due, surveys = append(due, i), append(surveys, s)
	}
	for n, obs := range a.observeEach(ctx, len(due), func(n int) *survey { return surveys[n] }, w.Observe) {
		observations.Clusters[due[n]] = obs
		if w.Observe.Recheck && plays.IsSteady(&obs) {
			all.byName[string(obs.Name)] = &steadyCluster{survey: surveys[n], auditedBy: a, audited: time.Now(), obs: obs}
		} else {
			surveys[n].close()
		}
	}
	if ctx.Err() != nil {
		return nil, 0
	}
	return observations, len(clusters) - len(due)
}

// isDue reports whether the cluster's audit cannot wait for the next round.
func (c *steadyCluster) isDue(w WatchOptions) bool {
	return c.rechecks+1 >= w.AuditEvery || time.Since(c.audited)+w.Interval > longestWithoutAudit
}

// recheckAll returns those of the earlier clusters that need no audit in this round.
func recheckAll(
	ctx context.Context, a *Agent, clusters []inventory.Cluster, earlier map[string]*steadyCluster, w WatchOptions,
) map[string]*steadyCluster {
	unchanged := make([]bool, len(clusters))
	var rechecking errgroup.Group
	rechecking.SetLimit(a.slots.count())
	for i, listed := range clusters {
		if c := earlier[listed.Name]; c != nil && !c.isDue(w) && reflect.DeepEqual(c.survey.cluster, listed) {
			// All clusters share the slots of this round.
			c.survey.agent = a
			rechecking.Go(func() error {
				unchanged[i] = c.recheck(ctx)
				return nil
			})
		}
	}
	_ = rechecking.Wait()
	steady := map[string]*steadyCluster{}
	for i, listed := range clusters {
		if unchanged[i] {
			steady[listed.Name] = earlier[listed.Name]
		}
	}
	return steady
}

// connectionsToKeep leaves the descriptors that the reads of a round need.
func connectionsToKeep(openFiles uint64, parallel int) int {
	spare := int(min(openFiles, math.MaxInt32)) - descriptorsPerRead*parallel - reservedDescriptors //nolint:gosec // min bounds it.
	return max(0, min(spare, mostKeptConnections))
}

// recheck brings the observation up to date, and reports whether nothing has changed.
// In every second round, one controller after another asks etcd and its API server, which costs it twice as much as the rest.
func (c *steadyCluster) recheck(ctx context.Context) bool {
	obs := c.obs
	obs.Hosts = slices.Clone(obs.Hosts)
	var controllers []int
	for i := range obs.Hosts {
		if obs.Hosts[i].Distribution != cluster.NoDistribution && !obs.Hosts[i].Worker {
			controllers = append(controllers, i)
		}
	}
	// Of three controllers, the first has its turn in the second recheck, the next in the fourth, and so on.
	hasTurn := func(n int) bool { return c.rechecks%2 == 1 && n == c.rechecks/2%len(controllers) }
	var changed atomic.Bool
	c.survey.each(func(int) bool { return true }, func(i int, reader hostReader) {
		var unchanged bool
		if n := slices.Index(controllers, i); n < 0 {
			// Such a host has no facts that age, and its probe is as cheap as a recheck.
			host, _ := reader.Probe(ctx, needsOfChecks)
			unchanged = reflect.DeepEqual(host, obs.Hosts[i])
		} else {
			var listing cluster.Listing
			obs.Hosts[i], listing, unchanged = reader.Recheck(ctx, obs.Hosts[i], hasTurn(n))
			unchanged = unchanged && listsTheSame(listing, obs.Objects)
		}
		if !unchanged {
			changed.Store(true)
		}
	})
	if changed.Load() {
		return false
	}
	c.obs = obs
	c.rechecks++
	return true
}

// listsTheSame takes a listing that was not asked for as the same.
func listsTheSame(now, then cluster.Listing) bool {
	asked := now.From != "" || now.Problem != ""
	now.From = then.From
	return !asked || reflect.DeepEqual(now, then)
}

func (all *steadyClusters) closeUnusedAgents() {
	inUse := map[*Agent]bool{}
	for _, c := range all.byName {
		inUse[c.auditedBy] = true
	}
	all.agents = slices.DeleteFunc(all.agents, func(a *Agent) bool {
		if !inUse[a] {
			a.Close()
		}
		return !inUse[a]
	})
}

func (all *steadyClusters) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range all.byName {
		c.survey.close()
	}
	all.byName = nil
	all.closeUnusedAgents()
}
