package etcd

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// ActionCompact discards the history of keys, which no API server can do under NOSPACE.
const ActionCompact spec.Action = "compact"

var compactRule = engine.Rule{
	Judge: judgeCompact,
	Op: func(s *engine.State, step spec.Step) op.Op {
		h := s.Host(step.Host)
		return op.Compact{Etcd: op.EtcdOn(h), Revision: h.Etcd.Status.Revision}
	},
	// How much is left is unknown until then, so the plan assumes the best.
	Project: func(s *engine.State, _ spec.Step) {
		for _, h := range s.DataHosts {
			h.Etcd.Status.DBSizeInUse = 1
		}
	},
	Effect: engine.Says("the history is compacted"),
	Impact: engine.Impact{
		Final: true, WayBack: "the old revisions are gone. Clients that watch from one list anew by themselves",
	},
}

func judgeCompact(s *engine.State, step spec.Step) engine.Decision {
	if d := actsForAll(s, step); !d.Goes() {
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

// actsForAll guards a step that one member takes for the whole cluster.
func actsForAll(s *engine.State, step spec.Step) engine.Decision {
	if d := allVotersCanBeAsked(s); !d.Goes() {
		return d
	}
	if s.MemberAt(step.Host) == nil {
		return engine.Refuse(spec.RefusedUnseen, "there is no member on %s", step.Host).Remedy(engine.Replan)
	}
	return engine.Go()
}
