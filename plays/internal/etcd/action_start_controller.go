package etcd

import (
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionStartController starts a controller that the same plan has stopped. It is
// taken after a failure or an interrupt too, wherever the start is safe.
const actionStartController plan.Action = "start-controller"

func (r Rolling) startRule() engine.Rule {
	return engine.Rule{
		Judge: r.judgeStart,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			if r.Service(h).Active {
				return op.Wait{}
			}
			return op.Restart{Service: r.ServiceOp(h)}
		},
		Pending: func(s *engine.State, step plan.Step) string {
			// After a program that has failed, wait only for this host.
			if !r.wasTakenDown(s.Host(step.Host), step) {
				return r.NotBack(s, step)
			}
			return r.pendingReturn(s, step)
		},
		Failed:  r.Failed,
		WayOut:  r.wayOut,
		Project: r.ProjectBack,
		Note:    ChangesMadeLive,
		Effect: func(s *engine.State, step plan.Step) string {
			if hasNoMember(step) {
				return r.BackAgain(s, step)
			}
			return "the same member has caught up" + r.withAPI(", and its API server is ready")
		},
		Within: op.Startup,
		Impact: engine.Impact{Takes: r.Impact.Takes, Guessed: r.Impact.Guessed, Stops: true},
	}
}

func (r Rolling) judgeStart(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case !view.WasRead(h):
		return engine.OutOfReach("%s cannot be read, so its controller may be stopped", step.Host).MayClear()
	case !hasRecord(h, step):
		return engine.Done("this plan has not stopped it")
	case step.Rolling.Down && s.IsProjected():
		// What the program will have mended cannot be foreseen.
		return engine.Go()
	case r.Service(h).Active && !r.NextStart(s, memberOf(h, step), *step.Rolling).Goes():
		// The program has started it, by a reboot perhaps. What it did there must not reach the next host.
		return r.NextStart(s, memberOf(h, step), *step.Rolling).Refusing("go on after %s", step.Host).Midway()
	case r.Service(h).Active && r.isBack(s, step):
		return engine.Done("it runs")
	case r.Service(h).Active:
		return engine.Go()
	}
	return r.WouldComeBack(s, step).Refusing("start %s, which stays stopped", step.Host).Midway()
}
