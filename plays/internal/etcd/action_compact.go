package etcd

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// actionCompact discards the history of keys. The API server cannot do that under NOSPACE.
const actionCompact plan.Action = "compact"

var compactRule = engine.Rule{
	Judge: judgeCompact,
	Op: func(s *engine.State, step plan.Step) op.Op {
		h := s.Host(step.Host)
		return op.Compact{Etcd: op.EtcdOn(h), Revision: h.Etcd.Status.Revision}
	},
	// How much will still be in use is unknown before the compaction, so the plan assumes the best.
	Project: func(s *engine.State, _ plan.Step) {
		for _, h := range s.DataHosts {
			h.Etcd.Status.DBSizeInUse = 1
		}
	},
	Effect: engine.Says("the history is compacted"),
	Impact: engine.Impact{
		Final: true, WayBack: "the old revisions are gone. Clients that watch from one list anew by themselves",
	},
}

func judgeCompact(s *engine.State, step plan.Step) plan.Decision {
	if d := mayActForCluster(s, step); !d.Goes() {
		return d.Refusing("compact")
	}
	switch status := s.Host(step.Host).Etcd.Status; {
	case !s.HasAlarm(cluster.AlarmNoSpace):
		return engine.Done("the alarm is gone")
	case status.CompactRevision >= status.Revision:
		return engine.Done("there is no history left to compact")
	}
	return engine.Go()
}
