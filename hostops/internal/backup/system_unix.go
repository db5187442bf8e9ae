//go:build unix

package backup

import (
	"errors"
	"os"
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

// markInUse locks the folder, since a run in another container that shares TMPDIR cannot see this process.
// Where the file system has no locks, the process ID is all that there is to go by.
func markInUse(dir string) (release func()) {
	held, err := os.Open(dir)
	if err != nil {
		return func() {}
	}
	_ = syscall.Flock(int(held.Fd()), syscall.LOCK_SH)
	return func() { _ = held.Close() }
}

// mayBeInUse also holds for an empty folder, whose maker may be about to lock it.
func mayBeInUse(dir string) bool {
	opened, err := os.Open(dir)
	if err != nil {
		return true
	}
	defer opened.Close()
	names, _ := opened.Readdirnames(1)
	return len(names) == 0 || errors.Is(syscall.Flock(int(opened.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func freeBytes(folder string) (uint64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(folder, &stat)
	return stat.Bavail * uint64(stat.Bsize), err //nolint:gosec // No block size is negative.
}
