package e2e

import (
	"bufio"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"muster/internal/testbed"
)

// A watch is a running `muster watch`, whose log is read round by round.
type watch struct {
	site
	command *exec.Cmd
	log     *bufio.Scanner
}

func (s site) startWatch(flags ...string) *watch {
	s.t.Helper()
	command := s.Command(append([]string{"watch", "--listen", "127.0.0.1:0", "--settle", "1s", "--log-level", "debug"}, flags...)...)
	log, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return &watch{s, command, bufio.NewScanner(log)}
}

func (w *watch) stop() {
	_ = w.command.Process.Kill()
	_ = w.command.Wait()
}

// nextRound waits for a round, and returns what that has logged.
func (w *watch) nextRound() (logged string) {
	w.t.Helper()
	for !strings.Contains(logged, "round ended") {
		if !w.log.Scan() {
			w.t.Fatalf("the watch has ended:\n%s", logged)
		}
		logged += w.log.Text() + "\n"
	}
	return logged
}

// awaitRecheck returns right after two rounds in a row that needed no audit. In one of those, a controller has made its requests.
func (w *watch) awaitRecheck() {
	w.t.Helper()
	for inARow, deadline := 0, time.Now().Add(3*time.Minute); inARow < 2; {
		began := time.Now()
		logged := w.nextRound()
		// A round that is there at once has been waiting in the pipe.
		if inARow++; !strings.Contains(logged, "rechecked=1") || time.Since(began) < 500*time.Millisecond {
			inARow = 0
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("each round is an audit:\n%s", logged)
		}
	}
}

// shows causes a fault between two rounds, and wants its finding within so many.
func (w *watch) shows(code string, rounds int, spoil func()) {
	w.t.Helper()
	w.awaitRecheck()
	_ = w.command.Process.Signal(syscall.SIGSTOP)
	spoil()
	_ = w.command.Process.Signal(syscall.SIGCONT)
	var logged string
	for range rounds {
		logged += w.nextRound()
	}
	if !strings.Contains(logged, "new finding: cluster=edge code="+code) {
		w.t.Errorf("%s did not show within %d rounds:\n%s", code, rounds, logged)
	}
}

// watchSeesACutAndAFreeze loses a member in the two ways that end no process and change no file.
func (s site) watchSeesACutAndAFreeze(h *testbed.Host) {
	s.t.Helper()
	w := s.startWatch("--interval", "1s", "--audit-every", "1000")
	defer w.stop()
	w.shows("member-down", 1, func() {
		cut(h, "tcp dport 2380", "tcp sport 2380")
		// For five seconds, its last write speaks for it.
		time.Sleep(6 * time.Second)
	})
	heal(h)
	w.shows("etcd-hung", 1, func() { h.Sh("pkill -STOP -x etcd") })
	h.Sh("pkill -CONT -x etcd")
	w.awaitRecheck()
}
