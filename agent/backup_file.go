package agent

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"muster/hostops"
)

// A partFile is whole and on the disk, and has a hidden name. Its mode is 0600.
type partFile struct {
	path   string
	size   int64
	sha256 string
}

func writePart(folder string, write func(io.Writer) error) (*partFile, error) {
	file, err := os.CreateTemp(folder, hostops.PartPattern)
	if err != nil {
		return nil, err
	}
	part := &partFile{path: file.Name()}
	hash := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(file, hash), 1<<20)
	if err = write(buffered); err == nil {
		err = errors.Join(buffered.Flush(), file.Sync())
	}
	if err == nil {
		part.size, err = file.Seek(0, io.SeekCurrent)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		part.discard()
		return nil, err
	}
	part.sha256 = hex.EncodeToString(hash.Sum(nil))
	return part, nil
}

// discard does nothing to a file that has got its name.
func (p *partFile) discard() { _ = os.Remove(p.path) }

// name overwrites nothing, and adds a number if it must. Two runs may end in one second, and a file system may ignore case.
func (p *partFile) name(stem, extension string) (string, error) {
	for n := 1; ; n++ {
		path := filepath.Join(filepath.Dir(p.path), stem+extension)
		if n > 1 {
			path = filepath.Join(filepath.Dir(p.path), fmt.Sprintf("%s-%d%s", stem, n, extension))
		}
		reserved, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, os.ErrExist) {
			continue
		}
		if err == nil {
			err = errors.Join(reserved.Close(), os.Rename(p.path, path))
		}
		if err != nil {
			return "", err
		}
		return path, nil
	}
}

// deleteAbandoned deletes what runs that were killed have left. No run writes to one file for a day.
func deleteAbandoned(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		isPart, _ := filepath.Match(hostops.PartPattern, entry.Name())
		if info, err := entry.Info(); isPart && err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			// One that cannot be deleted is in nobody's way.
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
