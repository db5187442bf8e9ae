//go:build unix

package agent

import (
	"os/exec"
	"syscall"
)

// detach gives the command a session of its own. Ctrl-C then lets it finish, as it does any
// step, and a prompt fails at once. It returns what kills the command with all its children.
func detach(command *exec.Cmd) (endChildren func()) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	return func() {
		if command.Process != nil {
			// This fails if all have ended.
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		}
	}
}
