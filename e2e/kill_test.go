package e2e

import (
	"bufio"
	"fmt"
	"strings"
	"time"

	"muster/internal/testbed"
)

// killAt starts an apply, and sends it SIGKILL once it logs the given words and
// the host's condition holds.
func (s site) killAt(words string, on *testbed.Host, condition string) {
	s.t.Helper()
	apply := s.Command("apply", "plan.json", "--yes")
	log, err := apply.StderrPipe()
	if err != nil || apply.Start() != nil {
		s.t.Fatal("cannot start muster", err)
	}
	var seen strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if seen.WriteString(lines.Text() + "\n"); strings.Contains(lines.Text(), words) {
			on.Sh("for i in $(seq 1000); do " + condition + " && break; sleep 0.02; done")
			_ = apply.Process.Kill()
			_ = apply.Wait()
			return
		}
	}
	s.t.Fatalf("apply never said %q: %v\n%s", words, apply.Wait(), &seen)
}

// killAtSteps kills one apply after another, each as it reaches the next of the steps.
func (s site) killAtSteps(on *testbed.Host, first, last int) {
	s.t.Helper()
	for step := first; step <= last; step++ {
		// A pause lets every other command get under way.
		s.killAt(fmt.Sprintf("step=%d ", step), on, map[bool]string{true: "sleep 0.3", false: "true"}[step%2 == 1])
		s.clearLocks()
	}
}

// clearLocks does what their lapse would do 15 s after a kill.
func (s site) clearLocks() {
	time.Sleep(time.Second / 2)
	for _, h := range s.Hosts() {
		h.Sh("while [ -e /run/muster/busy ]; do sleep 0.1; done; rm -f /run/muster/*")
	}
}

// applying starts an apply, and lets it reach its steps. What it returns waits
// for the end, and wants that exit status.
func (s site) applying(args ...string) func(exit int) testbed.Run {
	journal := s.Sh("cat state/journal.jsonl | wc -l")
	ended := make(chan testbed.Run, 1)
	go func() { ended <- s.Muster(append([]string{"apply", "plan.json", "--yes", "--wait", "2m"}, args...)...) }()
	s.Sh("for i in $(seq 300); do [ $(cat state/journal.jsonl | wc -l) = " + journal + " ] || break; sleep 0.1; done")
	return func(exit int) testbed.Run {
		s.t.Helper()
		run := <-ended
		if run.Exit != exit {
			s.t.Fatalf("apply exited %d, not %d:\n%s", run.Exit, exit, run)
		}
		return run
	}
}
