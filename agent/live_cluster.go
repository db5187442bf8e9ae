package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"muster/agent/internal/executor"
	"muster/cluster"
	"muster/internal/op"
)

// quietStart is how long a controller that is starting is spared the full probe.
const quietStart = 10 * time.Second

// A liveCluster is the [executor.Cluster] whose hosts are reached through a dialer.
type liveCluster struct {
	survey *survey
	lock   *clusterLock
	poll   time.Duration
	// startLimit bounds [liveCluster.awaitStart].
	startLimit time.Duration
	// program runs what --while-down names.
	program func(context.Context, cluster.HostID, op.RunProgram) error
	backUp  func(context.Context, op.TakeBackup) (op.Result, error)

	latest cluster.Observation
	// justStarted is the host that the last operation has started, if it started one.
	justStarted cluster.HostID
}

// Observe leaves out the hosts that have timed out, unless the caller asks for them.
// A host that could not be locked stays out, unless the current step waits for it to boot.
func (c *liveCluster) Observe(ctx context.Context, needs op.Needs) (cluster.Observation, executor.AskedAt) {
	for i, h := range c.latest.Hosts {
		if h.ID == needs.Acting && slices.Contains(needs.Lock, h.ID) && c.lock.changers[h.ID] == nil {
			c.lock.lockLate(ctx, h.ID, c.changerOf(i))
		}
	}
	for id := range c.lock.changers {
		if needs.RetryAll || id == needs.Acting || slices.Contains(needs.Hosts, id) {
			c.survey.includeHost(id)
		}
	}
	if c.justStarted != "" {
		c.awaitStart(ctx, c.justStarted)
		c.justStarted = ""
	}
	if needs.Upgrade {
		// The verdict goes by all that an audit finds.
		needs = needs.With(needsOfChecks)
	}
	obs := c.survey.observe(ctx, needs)
	c.survey.askAboutUpgrade(ctx, needs, &obs)
	c.survey.freshen(ctx, needs, &obs)
	askedAt := executor.AskedAt{}
	for i, h := range obs.Hosts {
		askedAt[h.ID] = c.survey.askedAt[i]
		if h.Failure != nil && h.Failure.Cause == cluster.CauseTimeout {
			c.survey.excludeHost(i, h)
		}
	}
	c.latest = obs
	return obs, askedAt
}

// awaitStart asks only the host that is starting, until k0s answers or ends there. Until
// then the full probe would start the k0s binary twice, which slows a small controller.
func (c *liveCluster) awaitStart(ctx context.Context, id cluster.HostID) {
	deadline := time.Now().Add(c.startLimit)
	isStarting := func(i int) bool { return c.survey.hostID(i) == id }
	answered := false
	for !answered && time.Now().Before(deadline) && executor.Sleep(ctx, c.poll) == nil {
		c.survey.each(isStarting, func(_ int, reader hostReader) {
			host, _ := reader.Probe(ctx, op.Needs{Starting: true})
			answered = host.Distribution != cluster.K0s || host.K0s.Version != "" || host.Vitals.Exit.Line != ""
		})
	}
}

// Lock also excludes the hosts that it cannot reach, so that no guard comes to
// count on a host that another run may hold.
func (c *liveCluster) Lock(ctx context.Context, policy executor.LockPolicy) (context.Context, func(), error) {
	c.survey.excludeFailed(&c.latest)
	for i, h := range c.latest.Hosts {
		if h.Failure == nil && (h.Distribution != cluster.NoDistribution || slices.Contains(policy.Others, h.ID)) {
			c.lock.changers[h.ID] = c.changerOf(i)
		}
	}
	held, err := c.lock.acquire(ctx, policy)
	if err != nil {
		c.lock.release(ctx)
		return nil, nil, err
	}
	return held, func() { c.lock.release(ctx) }, nil
}

func (c *liveCluster) changerOf(i int) hostChanger {
	return c.survey.agent.dialer.Changer(c.survey.cluster.Hosts[i], c.lock.claim)
}

// Do remembers a start, for the next observation.
func (c *liveCluster) Do(ctx context.Context, id cluster.HostID, o op.Op) (op.Result, error) {
	changer := c.lock.changers[id]
	if _, isEach := o.(op.Each); changer == nil && !isEach {
		err := fmt.Errorf("nothing was sent, since muster does not hold the lock on %s", id)
		return op.Result{Change: op.Harmless}, op.Blocked(err)
	}
	if err := c.lock.expectBack(); err != nil {
		// The next renewal takes the lock of a host that has just booted.
		return op.Result{Change: op.Harmless}, fmt.Errorf("%w: %s", op.ErrDeclined, err.Error())
	}
	switch o := o.(type) {
	case op.Each:
		return c.doEach(ctx, o)
	case op.TakeBackup:
		return c.backUp(ctx, o)
	case op.Reboot:
		c.lock.expectAway(id)
	case op.RunProgram:
		// The program may reboot the host too.
		c.lock.expectAway(id)
		if err := c.program(ctx, id, o); err != nil {
			return op.Result{}, op.Blocked(err)
		}
	}
	result, err := changer.Do(ctx, o, c.lock.changers)
	switch o.(type) {
	case op.Restart, op.Resume, op.Join, op.RenewByRestart, op.SyncKeys, op.SwapBinary:
		if err == nil {
			c.justStarted = id
		}
	}
	return result, err
}
