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

func TestAWorkspaceThatIsInUseStaysThoughItsProcessCannotBeSeen(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	inUse, err := NewWorkspace()
	must(t, err)
	// No process has this ID here, as with one in another container.
	unseen, abandoned := folder+"/"+workspacePrefix+"2000000000-1", folder+"/"+workspacePrefix+"2000000000-2"
	must(t, os.WriteFile(inUse.path("db"), nil, 0o600), os.Rename(inUse.dir, unseen), os.MkdirAll(abandoned+"/new", 0o700))
	next, err := NewWorkspace()
	must(t, err)
	_, errUnseen := os.Stat(unseen + "/db")
	if _, err := os.Stat(abandoned); err == nil || errUnseen != nil {
		t.Errorf("the abandoned one gives %v, and the one in use %v", err, errUnseen)
	}
	must(t, next.Close(), inUse.Close())
}
