package etcd

import (
	"time"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionRunProgram runs the operator's program while the step's host is stopped.
const actionRunProgram plan.Action = "while-down"

const afterProgram = "undo the program yourself. " + op.KeptFolder + " keeps any configuration or unit that it changes"

func (r Rolling) programRule() engine.Rule {
	return engine.Rule{
		Judge: r.judgeProgram,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.RunProgram{Address: h.Address, Hostname: h.Hostname, Record: newRecord(step), Kept: r.keptFor(h, step)}
		},
		Pending: func(s *engine.State, step plan.Step) string {
			if !programDone(s.Host(step.Host), step) {
				return "the host has no record that the program succeeded, so a resume runs it again"
			}
			return ""
		},
		Project: func(s *engine.State, step plan.Step) {
			h := s.Host(step.Host)
			projectRecord(h, step, h.Boot.ID)
		},
		Effect:  engine.Says("the program has exited with status 0"),
		Refusal: plan.RefusedProgram,
		Impact:  engine.Impact{Takes: time.Minute, Guessed: true, Stops: true, WayBack: afterProgram},
	}
}

func (r Rolling) judgeProgram(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case programDone(h, step):
		return engine.Done("the program has succeeded for this host")
	case !view.WasRead(h) || !r.stoppedByPlan(h, step):
		return engine.Refuse(plan.RefusedUnseen, "refusing to run the program: %s is not seen to be stopped", step.Host).
			Remedy("apply again").MayClear()
	}
	return mayStayDown(s, step)
}
