//go:build unix

package backup

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

func TestAWorkspaceIsDeletedEvenIfItsProcessGroupIsKilled(t *testing.T) {
	const child = "MUSTER_TEST_CHILD"
	if os.Getenv(child) != "" {
		work, err := NewWorkspace()
		must(t, err, os.WriteFile(work.path("db"), []byte("every Secret"), 0o600), syscall.Kill(0, syscall.SIGKILL))
	}
	folder := t.TempDir()
	killed := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	killed.Env = append(os.Environ(), child+"=yes", "TMPDIR="+folder)
	killed.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := killed.Run(); killed.ProcessState.Exited() {
		t.Fatalf("the process was not killed: %v", err)
	}
	for range 300 {
		if left, _ := os.ReadDir(folder); len(left) == 0 {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Error("the workspace is still there")
}
