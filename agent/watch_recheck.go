package agent

import (
	"context"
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
// that it has kept, and audits it in the same round if anything has changed. An apply never sees a recheck, since it
// observes the cluster itself.

const (
	// DefaultAuditEvery is an hour's rounds at the default interval.
	DefaultAuditEvery = 12
	// longestWithoutAudit holds at any interval.
	longestWithoutAudit = time.Hour
	// longestConnection has each login proven again, so that a key which was revoked does not go on working.
	longestConnection = 24 * time.Hour
	// mostKeptConnections bounds the memory, of which each takes about 150 KB. Further hosts are logged in to in each round.
	mostKeptConnections = 4096
)

// A steadyCluster was healthy at its last audit, and has not changed since.
type steadyCluster struct {
	survey *survey
	// connectedBy is the agent whose bastions its connections go through.
	connectedBy        *Agent
	connected, audited time.Time
	rechecks           int
	obs                cluster.Observation
}

// steadyClusters is what a watch carries from round to round. The zero value is usable.
type steadyClusters struct {
	// mu is held for a round, so that close waits for one that the watch has walked away from.
	mu     sync.Mutex
	byName map[string]*steadyCluster
	agents []*Agent
}

// observe is [Agent.Observe] for a watch, and also says how many clusters needed no audit. It takes over the closing of the agent.
func (all *steadyClusters) observe(
	ctx context.Context, a *Agent, fleet *inventory.Fleet, options ObserveOptions, auditEvery int,
) (_ *Observations, rechecked int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.agents = append(all.agents, a)
	clusters := options.Shard.of(fleet.Clusters)
	observations := newObservations(options.Shard, len(clusters))
	watched := all.takeUp(a, clusters)

	var due []int
	for i, unchanged := range recheckAll(ctx, a, watched, auditEvery) {
		if unchanged {
			observations.Clusters[i] = watched[i].obs
		} else {
			due = append(due, i)
		}
	}
	options.Recheck = auditEvery > 1
	audited := a.observeEach(ctx, len(due), func(n int) *survey { return watched[due[n]].survey }, options)
	for n, i := range due {
		c := watched[i]
		c.obs, c.audited, c.rechecks = audited[n], time.Now(), 0
		observations.Clusters[i] = c.obs
		if !options.Recheck || !plays.IsSteady(&c.obs) {
			c.survey.close()
			delete(all.byName, c.survey.cluster.Name)
		}
	}
	all.closeUnusedAgents()
	if ctx.Err() != nil {
		return nil, 0
	}
	return observations, len(clusters) - len(due)
}

// takeUp returns one entry for each cluster. That of a cluster which is new, or whose inventory has changed, has had no audit.
func (all *steadyClusters) takeUp(a *Agent, clusters []inventory.Cluster) []*steadyCluster {
	earlier := all.byName
	all.byName = make(map[string]*steadyCluster, len(clusters))
	watched := make([]*steadyCluster, len(clusters))
	room := connectionsToKeep(openFileLimit(), a.slots.count())
	for i, listed := range clusters {
		c := earlier[listed.Name]
		if c != nil && reflect.DeepEqual(c.survey.cluster, listed) && time.Since(c.connected) < longestConnection {
			delete(earlier, listed.Name)
		} else {
			c = &steadyCluster{}
			c.startAnew(a, listed)
		}
		c.survey.agent, c.survey.afterUse = a, keepOpen
		if room -= len(listed.Hosts); room < 0 {
			c.survey.afterUse = closeAfterUse
		}
		watched[i], all.byName[listed.Name] = c, c
	}
	for _, c := range earlier {
		c.survey.close()
	}
	return watched
}

// connectionsToKeep leaves the descriptors that the reads of a round need.
func connectionsToKeep(openFiles uint64, parallel int) int {
	forReads := uint64(descriptorsPerRead*parallel + reservedDescriptors) //nolint:gosec // parallel is positive.
	return int(min(openFiles-min(openFiles, forReads), mostKeptConnections))
}

func (c *steadyCluster) startAnew(a *Agent, listed inventory.Cluster) {
	*c = steadyCluster{survey: a.newSurvey(listed, keepOpen), connectedBy: a, connected: time.Now()}
}

func recheckAll(ctx context.Context, a *Agent, watched []*steadyCluster, auditEvery int) (unchanged []bool) {
	unchanged = make([]bool, len(watched))
	var rechecking errgroup.Group
	rechecking.SetLimit(a.slots.count())
	for i, c := range watched {
		switch {
		case c.audited.IsZero():
		case c.rechecks+1 >= auditEvery || time.Since(c.audited) >= longestWithoutAudit:
			c.survey.repeatsAudit = true
		default:
			rechecking.Go(func() error {
				if unchanged[i] = c.recheck(ctx); !unchanged[i] {
					c.reconnect(a)
				}
				return nil
			})
		}
	}
	_ = rechecking.Wait()
	return unchanged
}

// reconnect has the audit of a changed cluster log in anew, since a connection may outlast its host's firewall rule or its key.
func (c *steadyCluster) reconnect(a *Agent) {
	old := c.survey
	old.close()
	c.startAnew(a, old.cluster)
	c.survey.afterUse = old.afterUse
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
	c.rechecks++
	hasTurn := func(n int) bool { return c.rechecks%2 == 0 && n == c.rechecks/2%len(controllers) }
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
		changed.CompareAndSwap(false, !unchanged)
	})
	c.obs = obs
	return !changed.Load()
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
		inUse[c.connectedBy] = true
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
