package etcd

import (
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionRestartController restarts the control plane of a healthy voter, as the operator has asked.
const ActionRestartController plan.Action = "restart-controller"

// BackAgain is the Effect of a step that waits for [Rolling.NotAsBefore].
func (r Rolling) BackAgain(_ *engine.State, step plan.Step) string {
	if hasNoMember(step) {
		return "k0s runs, and its API server is ready"
	}
	return "the same member has caught up" + r.withAPI(", its API server is ready") +
		", and the cluster can take as many failures as before"
}

func (r Rolling) restartRule() engine.Rule {
	return engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if step.Rolling.Reboot || step.Rolling.WhileDown {
				return engine.Malformed("refusing to %s in this play", engine.Describe(step))
			}
			if r.wasTakenDown(s.Host(step.Host), step) {
				return r.awaitReturn(s, step)
			}
			return r.MayGoDown(s, step)
		},
		Op:      func(s *engine.State, step plan.Step) op.Op { return r.Restart(s.Host(step.Host)) },
		Pending: r.pendingReturn,
		Failed:  r.Failed,
		Project: r.ProjectBack,
		Note:    ChangesMadeLive,
		Effect:  r.BackAgain,
		Within:  op.Startup,
		Impact:  r.Impact,
	}
}

// awaitReturn judges a host that has been restarted or rebooted already, so that this is never done twice.
// Its refusal may clear, since a run that was killed may have taken the host down a moment ago.
func (r Rolling) awaitReturn(s *engine.State, step plan.Step) plan.Decision {
	if r.isBack(s, step) {
		return engine.Done("it has had its %s since the plan was made", verbOf(step))
	}
	return engine.Refuse(plan.RefusedNoCure, "refusing to go on: %s has had its %s since the plan was made, and %s",
		step.Host, verbOf(step), r.NotBack(s, step)).Remedy("run `muster audit` to see why, then apply again").MayClearAfterStart().Midway()
}
