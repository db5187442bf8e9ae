//go:build !unix

package agent

import "os/exec"

// detach does nothing on Windows, where a time limit ends the program and not its children.
func detach(*exec.Cmd) (endChildren func()) { return func() {} }
