package agent

import (
	"context"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/inventory"
	"muster/plays"
)

// workersOf lists those under `workers:`, and those of another tool's file.
func workersOf(c inventory.Cluster) []inventory.Host {
	return append(slices.DeleteFunc(slices.Clone(c.Hosts), func(h inventory.Host) bool { return !h.Worker }), c.Workers...)
}

func (s *survey) worker(id cluster.HostID) (inventory.Host, bool) {
	listed := workersOf(s.cluster)
	if i := slices.IndexFunc(listed, func(h inventory.Host) bool { return h.Mistake == nil && h.ID() == string(id) }); i >= 0 {
		return listed[i], true
	}
	return inventory.Host{}, false
}

// askAboutUpgrade reads what only an upgrade and its verdict need.
func (s *survey) askAboutUpgrade(ctx context.Context, needs op.Needs, obs *cluster.Observation) {
	isK0s := slices.ContainsFunc(obs.Hosts, func(h cluster.Host) bool { return h.Distribution == cluster.K0s })
	if len(needs.Workers) == 0 && (!needs.Upgrade || !isK0s) {
		return
	}
	obs.Upgrade = &cluster.UpgradeFacts{}
	if needs.Upgrade {
		obs.Upgrade = s.askAboutAPIs(ctx, obs)
	}
	obs.Upgrade.Workers = s.readWorkers(ctx, slices.DeleteFunc(workersOf(s.cluster), func(h inventory.Host) bool {
		return (!needs.Upgrade || needs.LeavesWorkers) && !slices.Contains(needs.Workers, cluster.HostID(h.ID()))
	}))
}

// askAboutAPIs asks each API server, since each counts its own requests.
func (s *survey) askAboutAPIs(ctx context.Context, obs *cluster.Observation) *cluster.UpgradeFacts {
	serving := plays.ServingHosts(obs)
	answers := make([]cluster.UpgradeFacts, len(obs.Hosts))
	s.each(func(i int) bool { return slices.Contains(serving, obs.Hosts[i].ID) }, func(i int, reader hostReader) {
		answers[i] = reader.APIUse(ctx, obs.Hosts[i], obs.Hosts[i].ID == serving[0])
	})
	facts := &cluster.UpgradeFacts{}
	if len(serving) == 0 {
		facts.Problem = "no API server is ready"
	}
	for i, answer := range answers {
		facts.Deprecated = append(facts.Deprecated, answer.Deprecated...)
		if answer.Nodes > 0 {
			facts.Nodes, facts.OldestNode, facts.Kubelets = answer.Nodes, answer.OldestNode, answer.Kubelets
		}
		if answer.Problem != "" {
			facts.Problem = fmt.Sprintf("on %s, %s", obs.Hosts[i].ID, answer.Problem)
		}
	}
	return facts
}

// mostOpenWorkers is the largest batch whose connections an apply keeps between two observations.
const mostOpenWorkers = 32

func (s *survey) readWorkers(ctx context.Context, listed []inventory.Host) []cluster.Host {
	open := s.workerReaders
	s.workerReaders = map[string]hostReader{}
	workers := make([]cluster.Host, len(listed))
	var reads []func()
	for i, h := range listed {
		if h.Mistake != nil {
			failure := &cluster.Failure{Cause: cluster.CauseLocal, Message: h.Mistake.Error()}
			workers[i] = cluster.Host{ID: cluster.HostID(h.Source.String()), Worker: true, Failure: failure}
			continue
		}
		reader := open[h.ID()]
		if delete(open, h.ID()); reader == nil {
			reader = s.agent.dialer.Reader(h, cluster.K0s)
		}
		afterUse := closeAfterUse
		if len(listed) <= mostOpenWorkers && s.workerReaders[h.ID()] == nil {
			s.workerReaders[h.ID()], afterUse = reader, s.afterUse
		}
		reads = append(reads, func() {
			workers[i] = reader.Worker(ctx)
			afterUse(reader)
		})
	}
	s.agent.slots.run(reads)
	for _, reader := range open {
		reader.Close()
	}
	return workers
}
