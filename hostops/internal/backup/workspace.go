package backup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

const workspacePrefix = "muster-data-"

// A Workspace is a folder under TMPDIR that only this user can enter, in which etcd's own code builds a member.
// It holds every Secret of a cluster, so it is deleted even if muster is killed.
type Workspace struct {
	dir string
	// release lets other runs take the folder for abandoned.
	release func()
	// dismiss ends the process that would delete the folder after a kill.
	dismiss func()
}

// NewWorkspace makes a workspace, which the caller must close. It first deletes any that a loss of power has left behind.
func NewWorkspace() (*Workspace, error) {
	left, _ := filepath.Glob(filepath.Join(os.TempDir(), workspacePrefix+"*"))
	for _, dir := range left {
		var pid int
		if _, err := fmt.Sscanf(filepath.Base(dir), workspacePrefix+"%d-", &pid); err == nil && hasEnded(pid) && !mayBeInUse(dir) {
			// Another user's folder cannot be deleted, and is not ours to delete.
			_ = os.RemoveAll(dir)
		}
	}
	dir, err := os.MkdirTemp("", fmt.Sprintf("%s%d-", workspacePrefix, os.Getpid()))
	if err != nil {
		return nil, err
	}
	return &Workspace{dir: dir, release: markInUse(dir), dismiss: deleteAfterExit(dir)}, nil
}

func hasEnded(pid int) bool {
	process, err := os.FindProcess(pid)
	return err != nil || errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// Close deletes the folder.
func (w *Workspace) Close() error {
	defer w.dismiss()
	defer w.release()
	return os.RemoveAll(w.dir)
}

func (w *Workspace) path(name string) string { return filepath.Join(w.dir, filepath.FromSlash(name)) }

// Pack writes what [Workspace.BuildMember] or [Workspace.Rewrite] has built, and some files beside it, as a gzipped tar.
func (w *Workspace) Pack(to io.Writer, files Files) error {
	archive := NewWriter(to, time.Now())
	return errors.Join(os.MkdirAll(w.path("new"), 0o700), archive.Add(files), archive.tar.AddFS(os.DirFS(w.path("new"))), archive.Close())
}

// CheckRoom fails unless TMPDIR can take what the building of a member needs at its peak: two copies of the database.
// etcd's log file comes on top.
func CheckRoom(dbSize int64) error {
	scratch, err := NewScratch("")
	if err != nil {
		return fmt.Errorf("TMPDIR on this machine cannot be written: %w", err)
	}
	scratch.Close()
	needed := uint64(max(0, 2*dbSize+128<<20))
	free, err := freeBytes(os.TempDir())
	if err == nil && free < needed {
		return fmt.Errorf("TMPDIR on this machine, %s, has %s free, and %s are needed",
			os.TempDir(), humanize.IBytes(free), humanize.IBytes(needed))
	}
	return err
}
