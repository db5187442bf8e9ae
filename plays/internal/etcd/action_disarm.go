package etcd

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionDisarm clears every NOSPACE alarm, including those of members that have left.
const actionDisarm plan.Action = "disarm-alarm"

var disarmRule = engine.Rule{
	Judge: judgeDisarm,
	Op: func(s *engine.State, step plan.Step) op.Op {
		disarm := op.Disarm{Etcd: op.EtcdOn(s.Host(step.Host))}
		for _, alarm := range s.Alarms {
			disarm.Members = append(disarm.Members, alarm.Member)
		}
		return disarm
	},
	Pending: func(s *engine.State, _ plan.Step) string {
		if !s.Confirmed || s.HasAlarm(cluster.AlarmNoSpace) {
			return "the alarm is not seen to be gone"
		}
		return ""
	},
	Project: func(s *engine.State, _ plan.Step) {
		for _, h := range s.DataHosts {
			h.Etcd.Status.Alarms = nil
		}
	},
	Effect: engine.Says("the alarm is gone"),
}

func judgeDisarm(s *engine.State, step plan.Step) plan.Decision {
	if d := mayActForCluster(s, step); !d.Goes() {
		return d.Refusing("disarm the alarm")
	}
	if !s.HasAlarm(cluster.AlarmNoSpace) {
		return engine.Done("the alarm is gone")
	}
	if m := s.First(func(m *view.Member) bool { return databaseOf(m).fills(databaseOf(m).DBSize, alarmReturns) }); m != nil {
		return engine.Refuse(plan.RefusedNoCure, "refusing to disarm the alarm: %s would raise it again, since %s", m, databaseOf(m)).
			Remedy(engine.Replan)
	}
	return engine.Go()
}
