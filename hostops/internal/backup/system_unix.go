//go:build unix

package backup

import (
	"os/exec"
	"syscall"
)

// deleteAfterExit starts a shell that waits until this process has ended in any way, and then deletes the folder.
// The shell has a session of its own, so that a signal to the process group spares it.
// Where none can be started, as in an image without one, the next run deletes the folder.
func deleteAfterExit(dir string) (dismiss func()) {
	shell := exec.Command("/bin/sh", "-c", `read -r line; rm -rf "$0"`, dir) //nolint:noctx // It must outlive every context.
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	alive, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return func() {}
	}
	return func() {
		_ = alive.Close()
		_ = shell.Wait()
	}
}

func freeBytes(folder string) (uint64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(folder, &stat)
	return stat.Bavail * uint64(stat.Bsize), err //nolint:gosec // No block size is negative.
}
