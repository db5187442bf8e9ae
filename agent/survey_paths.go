package agent

import (
	"cmp"
	"context"

	"muster/cluster"
	"muster/internal/op"
	"muster/plays"
)

// askAboutPaths tests each connection between peers that a probe has not seen to work.
// Both ends are asked at once, since only a member's own try shows whether it listens.
func (s *survey) askAboutPaths(ctx context.Context, needs op.Needs, obs *cluster.Observation) {
	if !needs.Paths {
		return
	}
	urls := plays.PathsInDoubt(obs)
	inDoubt := func(i int) bool { return len(urls[obs.Hosts[i].ID]) > 0 }
	try := func(i int, reader hostReader) {
		h := &obs.Hosts[i]
		if paths := reader.Paths(ctx, *h, urls[h.ID]); paths != nil {
			h.Vitals.Paths = paths
		}
	}
	s.each(inDoubt, try)
	// An etcd that stops or starts between its own try and its peer's looks like one behind a firewall.
	// One process never opens its port twice. So the fault is real if it shows again, and the process is still the same.
	if len(urls) > 0 && plays.RestartCouldExplainPaths(obs) {
		s.each(inDoubt, try)
		s.each(inDoubt, func(i int, reader hostReader) {
			h := &obs.Hosts[i]
			fresh, _ := reader.Probe(ctx, op.Needs{EtcdOnly: true})
			if fresh.Failure == nil && fresh.Vitals.Process.Start != h.Vitals.Process.Start {
				h.Vitals.Process.AgeSeconds = 0
			}
		})
	}
	if len(urls) > 0 && needs.Rejections {
		s.askAboutRejections(ctx, obs)
	}
}

// askAboutRejections reads the log of each etcd that has turned a peer away. TLS tells that peer little of the reason.
func (s *survey) askAboutRejections(ctx context.Context, obs *cluster.Observation) {
	rejected := plays.RejectedPaths(obs)
	s.each(func(i int) bool { return len(rejected[obs.Hosts[i].ID]) > 0 }, func(i int, reader hostReader) {
		logged := reader.Rejections(ctx)
		for _, r := range rejected[obs.Hosts[i].ID] {
			for _, address := range r.From {
				r.Path.Detail = cmp.Or(logged[address], r.Path.Detail)
			}
		}
	})
}
