package join

import (
	"fmt"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// actionRemoveHalfJoined removes the member that a failed join has added.
// It is the only removal whose member ID is not in the plan.
// So it removes only a member on the joining host that has never voted.
const actionRemoveHalfJoined plan.Action = "remove-half-joined"

func init() {
	addJoinRule(actionRemoveHalfJoined, engine.Rule{
		Judge: judgeRemoveHalfJoined,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.RemoveMember{Etcd: op.EtcdOn(s.Host(step.Host)), ID: s.RealID(step, etcd.Newcomer(s, step))}
		},
		Pending: pendingRemoveHalfJoined,
		Effect: func(s *engine.State, step plan.Step) string {
			return fmt.Sprintf("%s has left", etcd.Newcomer(s, step).ID)
		},
	})
}

func judgeRemoveHalfJoined(s *engine.State, step plan.Step) plan.Decision {
	m := etcd.Newcomer(s, step)
	switch {
	case m == nil:
		return engine.Done("no member was added")
	case m.Started() && !m.Learner:
		return engine.Skip("%s has become a voter, and stays", m)
	}
	d := etcd.MayRemove(s, m)
	if d.Goes() && !s.MemberAt(step.Host).IsHealthy() {
		return engine.Refuse(plan.RefusedUnseen, "refusing to remove %s: the voter that was to do it is not healthy", m).
			Remedy("remove it with remove-member").MayClear()
	}
	return d
}

func pendingRemoveHalfJoined(s *engine.State, step plan.Step) string {
	if !s.Confirmed || etcd.Newcomer(s, step) != nil {
		return fmt.Sprintf("the member on %s is not seen to be gone", step.Join.Host)
	}
	return ""
}
