package agent

import (
	"context"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/inventory"
	"muster/plays"
)

// probeEmptyHosts asks again the hosts that do not show where etcd's data would be. Only the plan of a rebuild needs that,
// since its steps carry the answer.
func (s *survey) probeEmptyHosts(ctx context.Context, needs op.Needs, obs *cluster.Observation) {
	if needs.Source == nil || needs.Expected != nil {
		return
	}
	needs.Expected = plays.ExpectedFor(obs, needs.Source.Snapshot)
	isEmpty := func(i int) bool {
		h := &obs.Hosts[i]
		return needs.Expected != nil && h.Failure == nil && !h.Worker && h.Etcd.Settings.File == ""
	}
	s.each(isEmpty, func(i int, reader hostReader) { obs.Hosts[i], _ = s.probe(ctx, i, reader, needs) })
}

// askBeforeFirstStop reads what a recover or a restore must know while it can still be refused without harm.
func (s *survey) askBeforeFirstStop(ctx context.Context, needs op.Needs, obs *cluster.Observation) {
	if needs.Source == nil {
		return
	}
	checks, outOfReach := plays.BeforeFirstStop(obs, *needs.Source)
	var unopened *cluster.FileCheck
	if file := needs.Source.Snapshot; file != nil && len(checks) > 0 {
		var holder *inventory.Host
		if i := slices.IndexFunc(obs.Hosts, func(h cluster.Host) bool { return h.ID == file.Host }); i >= 0 {
			holder = &s.cluster.Hosts[i]
		}
		unopened = s.agent.dialer.OpenPlanned(ctx, holder, file)
	}
	s.each(func(i int) bool { return obs.Hosts[i].Failure == nil && !obs.Hosts[i].Worker }, func(i int, reader hostReader) {
		h := &obs.Hosts[i]
		if check, asked := checks[h.ID]; asked && unopened != nil {
			h.Files = unopened
		} else if asked {
			h.Files = reader.CheckFiles(ctx, check)
		}
		unasked := slices.DeleteFunc(slices.Clone(outOfReach), func(m cluster.Member) bool {
			return slices.ContainsFunc(h.Etcd.Peers, func(p cluster.Peer) bool { return p.ID == m.ID })
		})
		if len(unasked) > 0 {
			h.Etcd.Peers = append(h.Etcd.Peers, reader.Peers(ctx, *h, unasked)...)
		}
	})
}
