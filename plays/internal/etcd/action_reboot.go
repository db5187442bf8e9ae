package etcd

import (
	"time"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// actionReboot reboots a controller, and waits until it is back.
const actionReboot plan.Action = "reboot-host"

func (r Rolling) rebootRule() engine.Rule {
	return engine.Rule{
		Judge: r.judgeReboot,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.Reboot{Init: r.Service(h).Init, Boot: h.Boot.ID}
		},
		Pending: r.pendingReturn,
		Failed: func(s *engine.State, step plan.Step) string {
			// A program that exits while the host shuts down has not failed.
			if !r.wasTakenDown(s.Host(step.Host), step) {
				return ""
			}
			return r.Failed(s, step)
		},
		Project: func(s *engine.State, step plan.Step) {
			// With --while-down a start follows. The plan shows its command only if the host is projected as stopped.
			if !step.Rolling.WhileDown {
				r.ProjectBack(s, step)
			}
		},
		Note:   ChangesMadeLive,
		Effect: func(s *engine.State, step plan.Step) string { return "it has booted anew; " + r.BackAgain(s, step) },
		Within: op.Provisioning,
		Impact: engine.Impact{Takes: 3 * time.Minute, Guessed: true, Stops: true},
	}
}

func (r Rolling) judgeReboot(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case !step.Rolling.Reboot || !step.Reboot:
		return engine.Malformed("refusing to reboot %s in this play", step.Host)
	case r.wasTakenDown(h, step):
		return r.awaitReturn(s, step)
	case !r.stoppedByPlan(h, step):
		return r.MayGoDown(s, step)
	}
	// The program may have changed anything, so the next start is judged again.
	if d := r.WouldComeBack(s, step); !d.Goes() {
		return d.Refusing("reboot %s", step.Host).Midway()
	}
	return mayStayDown(s, step)
}
