// Package testbed gives tests Linux hosts with real OpenSSH, each in network,
// UTS, mount and PID namespaces of its own. A Host is light enough to have
// hundreds, and a Machine boots systemd. The test process moves into such
// namespaces too, so no address here has a route out, and every process and
// mount ends when the tests do. It needs root.
package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

const insideVariable = "MUSTER_TESTBED_DIR"

// Main runs a package's tests inside the testbed if any of the environment
// variables is set, and returns their exit status.
func Main(m *testing.M, enablers ...string) int {
	if Enabled() || !slices.ContainsFunc(enablers, func(name string) bool { return os.Getenv(name) != "" }) {
		return m.Run()
	}
	err := enter()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "testbed:", err)
		return 1
	}
	return 0
}

// Enabled reports whether this process runs inside the testbed.
func Enabled() bool { return os.Getenv(insideVariable) != "" }

// Dir is a folder that every host sees under the same name.
func Dir() string { return os.Getenv(insideVariable) }

// Muster is the path of the muster binary, built from this tree.
func Muster() string { return filepath.Join(Dir(), "muster") }

// Etcd is the path of an etcd binary, built from the module that go.mod names.
func Etcd() string { return filepath.Join(Dir(), "server") }

// Etcd36 is the release of etcd that Kubespray installs. etcd36/go.mod names it.
func Etcd36() string { return filepath.Join(Dir(), "etcd-3.6") }

// enter builds the programs and the machines' system while there is still a network.
// It runs the tests again as the child of a shell, which as process 1 reaps what they leave.
func enter() (err error) {
	if os.Geteuid() != 0 {
		return errors.New("namespaces need root")
	}
	dir, err := os.MkdirTemp("/var/tmp", "muster-testbed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", "-o", dir, "muster/cmd/muster", "muster/internal/testbed/floor", "go.etcd.io/etcd/server/v3")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS="), os.Stderr
	older := exec.Command("sh", "-c", `go build -C "$(go list -m -f {{.Dir}})/internal/testbed/etcd36" -o "$0" go.etcd.io/etcd/server/v3`,
		filepath.Join(dir, "etcd-3.6"))
	older.Env, older.Stderr = build.Env, os.Stderr
	if err := errors.Join(os.Chmod(dir, 0o755), build.Run(), older.Run(), installSystem()); err != nil {
		return err
	}
	cgroups, err := ownCgroups(filepath.Base(dir))
	defer func() { err = errors.Join(err, removeCgroups(cgroups)) }()
	if err != nil {
		return err
	}
	const network = `ip link set lo up && ip link add hub type bridge && ip addr add 10.99.0.1/16 dev hub && ip link set hub up && "$@"`
	tests := exec.Command("unshare", append([]string{
		"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", network + "; exit $?", "sh",
	}, os.Args...)...)
	tests.Env = append(os.Environ(), insideVariable+"="+dir, "SSH_AUTH_SOCK=", "HOME="+dir,
		cgroupsVariable+"="+strings.Join(cgroups, "\n"))
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	// An interrupt ends the tests, and this process lives to clear up after them.
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	if err := tests.Start(); err != nil {
		return err
	}
	go func() {
		<-interrupted
		_ = tests.Process.Kill()
	}()
	return tests.Wait()
}

var subnets atomic.Int32

// Site is a set of hosts with one operator.
type Site struct {
	tb testing.TB
	// Dir holds the operator's key, known_hosts and ssh_config.
	Dir    string
	subnet int
	hosts  []*Host
}

// NewSite makes the operator's files. User ops gets in with the key id.
func NewSite(tb testing.TB) *Site {
	tb.Helper()
	s := &Site{tb: tb, subnet: int(subnets.Add(1))}
	s.Dir = filepath.Join(Dir(), fmt.Sprintf("site%d", s.subnet))
	s.Write("known_hosts", "")
	s.Write("ssh_config", fmt.Sprintf("User ops\nIdentityFile %s\nUserKnownHostsFile %s\nGlobalKnownHostsFile /dev/null\n",
		s.Path("id"), s.Path("known_hosts")))
	s.Sh("ssh-keygen -q -t ed25519 -N '' -f id")
	tb.Cleanup(func() { _ = os.RemoveAll(s.Dir) })
	return s
}

// ReportTo hands the site to a subtest, or back. Failures go to tb from now on, and new hosts end with it.
func (s *Site) ReportTo(tb testing.TB) { s.tb = tb }

// Path is the path of one of the operator's files.
func (s *Site) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write writes one of the operator's files.
func (s *Site) Write(name, content string) {
	s.tb.Helper()
	path := s.Path(name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		s.tb.Fatal(err)
	}
}

// Sh runs a script as the operator, in Dir, and fails the test if it fails.
func (s *Site) Sh(script string) string {
	s.tb.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = s.Dir
	out, err := output(command)
	if err != nil {
		s.tb.Fatal(err)
	}
	return out
}

func output(command *exec.Cmd) (string, error) {
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", command.Args[len(command.Args)-1], err, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}
