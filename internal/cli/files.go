package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"muster/internal/textfile"
)

// readFile reads a stored document from a path, or from stdin for "-".
func readFile[D any](a *app, path string, read func(io.Reader) (D, error)) (D, error) {
	return untilInterrupted(a, func() (D, error) { return readPath(a.In, path, read) })
}

func readPath[D any](from io.Reader, path string, read func(io.Reader) (D, error)) (document D, err error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return document, fmt.Errorf("%w; check the path", err)
		}
		defer file.Close()
		from = file
	}
	if document, err = read(from); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return document, err
}

// untilInterrupted returns on an interrupt even if read still blocks, as it may on a pipe or a dead network mount.
func untilInterrupted[T any](a *app, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-a.interrupted:
		return none, context.Canceled
	}
}

// firstLine reads a secret from a file.
func firstLine(path string) (string, error) {
	text, err := textfile.Read(path)
	if err != nil && !errors.Is(err, textfile.ErrNotText) {
		err = fmt.Errorf("%w; check the path", err)
	}
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSuffix(line, "\r"), err
}

// checkReadable checks the file that a flag names. An empty path means that the flag was not given.
func checkReadable(flag, path string) error {
	if path == "" {
		return nil
	}
	if _, err := os.ReadFile(path); err != nil {
		return fmt.Errorf("%s: %w; check the path", flag, err)
	}
	return nil
}

// checkOutput finds a bad output path before any host is contacted.
func checkOutput(path string, inputs []string) error {
	if path == "" {
		return nil
	}
	target, err := os.Stat(path)
	exists := err == nil
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil || !folder.IsDir() || exists && target.IsDir() || path == "-" {
		return fmt.Errorf("cannot write %s; name a file in a folder that exists", path)
	}
	for _, input := range inputs {
		if source, err := os.Stat(input); exists && err == nil && os.SameFile(source, target) {
			return fmt.Errorf("%s is an input of this command; name another file", path)
		}
	}
	return nil
}

// writeFile replaces a file whole or not at all.
func writeFile(path string, write func(io.Writer) error) error {
	written := path
	// A device or a link is written through, not replaced.
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
		written = fmt.Sprintf("%s.%d.part", path, os.Getpid())
		defer os.Remove(written)
	}
	file, err := os.Create(written)
	if err == nil {
		err = errors.Join(write(file), file.Close())
	}
	if err == nil && written != path {
		err = os.Rename(written, path)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func checkProgram(name string) error {
	path, err := exec.LookPath(name)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; name a file, and make it executable with chmod +x", errors.Unwrap(err))
	case err != nil:
		return fmt.Errorf("%w; name one executable file, without arguments, as in ./patch.sh", errors.Unwrap(err))
	}
	// A binary has a zero byte in its header, and need not be readable. Windows goes by the extension.
	head, err := readPath(nil, path, func(file io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(file, 64)) })
	if err == nil && runtime.GOOS != "windows" && !bytes.HasPrefix(head, []byte("#!")) && !bytes.Contains(head, []byte{0}) {
		return errors.New("it is run without a shell, so begin it with a line such as #!/bin/sh")
	}
	return nil
}

// absolute leaves out stdin, which cannot be read again.
func absolute(paths []string) (all []string) {
	for _, path := range paths {
		if whole, err := filepath.Abs(path); err == nil && path != "-" && path != "" {
			all = append(all, whole)
		}
	}
	return all
}
