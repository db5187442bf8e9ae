package testbed

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"time"
)

// Run is a finished muster command.
type Run struct {
	Exit           int
	Stdout, Stderr string
	Took           time.Duration
}

func (r Run) String() string { return r.Stdout + r.Stderr }

// Inventory writes fleet.yaml with one cluster, edge. Each host is a line of YAML.
func (s *Site) Inventory(hosts ...string) {
	s.tb.Helper()
	s.Write("fleet.yaml", "apiVersion: muster/v1\nkind: Fleet\nclusters:\n- name: edge\n  hosts:\n  - "+strings.Join(hosts, "\n  - ")+"\n")
}

// Command prepares muster with the site's inventory and SSH set-up.
func (s *Site) Command(args ...string) *exec.Cmd {
	command := exec.Command(Muster(), append(args, "-i", "fleet.yaml", "--ssh-config", "ssh_config", "--state-dir", "state")...)
	command.Dir = s.Dir
	command.Env = append(command.Environ(), "TMPDIR="+s.Dir)
	return command
}

// Muster runs muster to its end.
func (s *Site) Muster(args ...string) Run { return s.Finish(s.Command(args...)) }

// Finish runs a prepared command to its end.
func (s *Site) Finish(command *exec.Cmd) Run {
	s.tb.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	began := time.Now()
	if err := command.Run(); command.ProcessState == nil {
		s.tb.Fatal(err)
	}
	return Run{command.ProcessState.ExitCode(), stdout.String(), stderr.String(), time.Since(began)}
}

// Expect runs muster, and fails the test unless it exits so.
func (s *Site) Expect(exit int, args ...string) Run {
	s.tb.Helper()
	run := s.Muster(args...)
	if run.Exit != exit {
		s.tb.Fatalf("muster %v exited %d, not %d:\n%s", args, run.Exit, exit, run)
	}
	return run
}

// Decode reads a run's JSON.
func Decode[D any](s *Site, run Run) D {
	s.tb.Helper()
	var document D
	if err := json.Unmarshal([]byte(run.Stdout), &document); err != nil {
		s.tb.Fatalf("%v:\n%s", err, run)
	}
	return document
}

// Until calls try until it has no problem, for three minutes at most.
func (s *Site) Until(try func() (problem string)) {
	s.tb.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; {
		began := time.Now()
		problem := try()
		if problem == "" {
			return
		}
		if time.Now().After(deadline) {
			s.tb.Fatal(problem)
		}
		// A try that starts k0s or muster would otherwise take a core from what it waits for.
		time.Sleep(min(250*time.Millisecond+3*time.Since(began), 3*time.Second))
	}
}
