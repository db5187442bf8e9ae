package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// abandonedAfter is longer than any run writes to one file.
const abandonedAfter = 24 * time.Hour

type folder string

func (f folder) Path(name string) string { return filepath.Join(string(f), name) }

func (f folder) WorkFolder() string { return string(f) }

func (folder) Close() {}

func (f folder) Prepare(context.Context, func(string) bool) error {
	var probe *Part
	err := os.MkdirAll(string(f), 0o700)
	if err == nil {
		probe, err = f.NewPart(func(io.Writer) error { return nil })
	}
	if err != nil {
		return fmt.Errorf("%w; name a folder that can be written", err)
	}
	probe.Discard()
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if isPart, _ := filepath.Match(PartPattern, entry.Name()); !isPart {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			// One that cannot be deleted is in nobody's way.
			_ = os.Remove(f.Path(entry.Name()))
		}
	}
	return nil
}

func (f folder) List(_ context.Context, prefix string) (objects []Object, err error) {
	entries, err := os.ReadDir(string(f))
	if err != nil {
		return nil, fmt.Errorf("%w; name the folder of `muster backup --to`, and choose among its backups with --cluster", err)
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		switch info, err := os.Stat(f.Path(entry.Name())); {
		case errors.Is(err, fs.ErrNotExist):
			// Another run has pruned it meanwhile.
		case err != nil:
			return nil, withAdviceOnOwner(err)
		case info.Mode().IsRegular():
			objects = append(objects, Object{Name: entry.Name(), Size: info.Size(), Modified: info.ModTime().UTC()})
		}
	}
	return objects, nil
}

func withAdviceOnOwner(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run as the user who takes the backups", err)
	}
	return err
}

func (f folder) Read(ctx context.Context, name string, read func(io.Reader) error) error {
	file, err := os.Open(f.Path(name))
	if err != nil {
		return withAdviceOnOwner(err)
	}
	defer file.Close()
	// Closing the file is what ends a long read.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	return read(file)
}

func (f folder) NewPart(write func(io.Writer) error) (*Part, error) {
	file, err := os.CreateTemp(string(f), PartPattern)
	if err != nil {
		return nil, err
	}
	part := &Part{file: file}
	if err := part.fill(write); err != nil {
		return nil, err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		part.Discard()
		return nil, err
	}
	return part, nil
}

// Put first takes the name with an empty file, since a rename would overwrite, and not every file system has hard links.
func (f folder) Put(_ context.Context, name string, part *Part) error {
	reserved, err := os.OpenFile(f.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(reserved.Close(), os.Rename(part.file.Name(), f.Path(name))); err != nil {
		return errors.Join(err, os.Remove(f.Path(name)))
	}
	return f.sync()
}

// sync makes a new name outlast a loss of power, since the older backups may be deleted next.
// Windows and some network file systems cannot do that, and a folder that may only be written cannot be opened.
func (f folder) sync() error {
	dir, err := os.Open(string(f))
	if err == nil {
		defer dir.Close()
		err = dir.Sync()
	}
	cannotSyncFolders := runtime.GOOS == "windows" || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
	if cannotSyncFolders || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func (f folder) Delete(_ context.Context, names ...string) error {
	for _, name := range names {
		if err := os.Remove(f.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
