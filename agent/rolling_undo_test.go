package agent

import (
	"strings"
	"testing"
	"time"

	"muster/internal/plan"
)

func TestAfterABadPatchTheOfferedRestartMendsThatControllerAlone(t *testing.T) {
	for name, spoil := range map[string]func(*fakeMachine){
		"configuration": func(m *fakeMachine) { m.badConfig = true },
		"binary":        func(m *fakeMachine) { m.newBinary = "v1.36.3" },
	} {
		for _, size := range []int{2, 3, 5} {
			inMemory(t, size, func(t *testing.T, w *simulation) {
				request := restartPatching
				request.AllowOutage = size <= 2
				w.program = func(m *fakeMachine) error {
					spoil(m)
					return nil
				}
				next := w.applies(w.planAny(request), plan.Stopped).Next
				broken := w.machines[1]
				request.MemberArg = broken.data.member.String()
				if want := "--member " + request.MemberArg; !strings.Contains(next, want) || !strings.Contains(next, "--while-down") {
					t.Fatalf("with a bad %s, %d voters are offered %q", name, size, next)
				}
				time.Sleep(time.Minute)
				// A program that mends nothing leaves it stopped again.
				w.applies(w.planAny(request), plan.Stopped)
				time.Sleep(time.Minute)
				w.program = func(m *fakeMachine) error {
					m.badConfig, m.newBinary = false, ""
					return nil
				}
				w.applies(w.planAny(request), plan.Applied)
				for _, m := range w.machines {
					if !m.votesIn(w.real) || m != broken && m.starts != 1 {
						t.Errorf("with a bad %s and %d voters, %s has had %d starts", name, size, m.name, m.starts)
					}
				}
			})
		}
	}
}

func TestEachRunThatChangesAClusterLeavesOneEvent(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		p := w.planAny(restartPatching)
		p.Reason = "CHG-42"
		w.program = func(*fakeMachine) error { return errProgram }
		w.applies(p, plan.Stopped)
		w.program = nil
		w.applies(p, plan.Applied)
		w.applies(p, plan.Unchanged)
		if e := w.recorded; len(e) != 2 || !e[0].Warning || e[1].Warning ||
			!strings.Contains(e[1].Message, "with patch, for CHG-42) was applied") {
			t.Errorf("got %+v", e)
		}
	})
}
