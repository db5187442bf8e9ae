package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"muster/cluster"
	"muster/inventory"
	"muster/plays"
)

// workersOf lists those under `workers:`, and those of another tool's file.
func workersOf(c inventory.Cluster) []inventory.Host {
	return append(slices.DeleteFunc(slices.Clone(c.Hosts), func(h inventory.Host) bool { return !h.Worker }), c.Workers...)
}

// askAboutUpgrade reads what only an upgrade's verdict needs. Each API server counts its own requests, so each is asked.
func (s *survey) askAboutUpgrade(ctx context.Context, obs *cluster.Observation) {
	if !slices.ContainsFunc(obs.Hosts, func(h cluster.Host) bool { return h.Distribution == cluster.K0s }) {
		return
	}
	serving := plays.ServingHosts(obs)
	answers := make([]cluster.UpgradeFacts, len(obs.Hosts))
	s.each(func(i int) bool { return slices.Contains(serving, obs.Hosts[i].ID) }, func(i int, reader hostReader) {
		answers[i] = reader.APIUse(ctx, obs.Hosts[i], obs.Hosts[i].ID == serving[0])
	})
	facts := &cluster.UpgradeFacts{Workers: s.readWorkers(ctx)}
	if len(serving) == 0 {
		facts.Problem = "no API server is ready"
	}
	for i, answer := range answers {
		facts.Deprecated = append(facts.Deprecated, answer.Deprecated...)
		if answer.Nodes > 0 {
			facts.Nodes, facts.OldestNode = answer.Nodes, answer.OldestNode
		}
		if answer.Problem != "" {
			facts.Problem = fmt.Sprintf("on %s, %s", obs.Hosts[i].ID, answer.Problem)
		}
	}
	obs.Upgrade = facts
}

func (s *survey) readWorkers(ctx context.Context) []cluster.Host {
	listed := workersOf(s.cluster)
	workers := make([]cluster.Host, len(listed))
	var reading sync.WaitGroup
	for i, h := range listed {
		if h.Mistake != nil {
			failure := &cluster.Failure{Cause: cluster.CauseLocal, Message: h.Mistake.Error()}
			workers[i] = cluster.Host{ID: cluster.HostID(h.Source.String()), Worker: true, Failure: failure}
			continue
		}
		free := s.agent.slots.take()
		reading.Go(func() {
			defer free()
			reader := s.agent.dialer.Reader(h, cluster.K0s)
			defer reader.Close()
			workers[i] = reader.Worker(ctx)
		})
	}
	reading.Wait()
	return workers
}
