package backup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const workspacePrefix = "muster-data-"

// A Workspace is a folder under TMPDIR that only this user can enter. It holds every Secret of a cluster.
type Workspace struct {
	dir string
	// files holds what is to be sent to the new member's host.
	files *os.Root
}

// NewWorkspace makes a workspace, which the caller must close. It first deletes those that killed runs have left behind.
func NewWorkspace() (*Workspace, error) {
	left, _ := filepath.Glob(filepath.Join(os.TempDir(), workspacePrefix+"*"))
	for _, dir := range left {
		var pid int
		if _, err := fmt.Sscanf(filepath.Base(dir), workspacePrefix+"%d-", &pid); err == nil && hasEnded(pid) {
			// Another user's folder cannot be deleted, and is not ours to delete.
			_ = os.RemoveAll(dir)
		}
	}
	dir, err := os.MkdirTemp("", fmt.Sprintf("%s%d-", workspacePrefix, os.Getpid()))
	if err != nil {
		return nil, err
	}
	w := &Workspace{dir: dir}
	if err = os.Mkdir(w.filesDir(), 0o700); err == nil {
		w.files, err = os.OpenRoot(w.filesDir())
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return w, nil
}

func hasEnded(pid int) bool {
	process, err := os.FindProcess(pid)
	return err != nil || errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// Close deletes the folder.
func (w *Workspace) Close() error { return errors.Join(w.files.Close(), os.RemoveAll(w.dir)) }

func (w *Workspace) filesDir() string { return filepath.Join(w.dir, "files") }

func (w *Workspace) database() string { return filepath.Join(w.dir, "db") }

// StoreDatabase copies r into the workspace, as the database that the other methods work on.
func (w *Workspace) StoreDatabase(r io.Reader) error {
	file, err := os.OpenFile(w.database(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, r)
	return errors.Join(err, file.Close())
}

// Pack writes the new member, and the PKI and the manifests of an archive, as a gzipped tar.
func (w *Workspace) Pack(to io.Writer) error {
	archive := newWriter(to, time.Time{})
	return errors.Join(archive.tar.AddFS(w.files.FS()), archive.Close())
}
