package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// untilInterrupted walks away from a read that blocks, as one of a pipe or of a dead network mount does.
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

// firstLine reads a secret from a file, which may be UTF-16 from PowerShell.
func firstLine(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSuffix(line, "\r"), err
}

// checkOutput finds a bad output path before any host is contacted.
func checkOutput(path string, inputs []string) error {
	if path == "" {
		return nil
	}
	target, err := os.Stat(path)
	if folder, folderErr := os.Stat(filepath.Dir(path)); folderErr != nil || !folder.IsDir() ||
		err == nil && target.IsDir() || path == "-" {
		return fmt.Errorf("cannot write %s; name a file in a folder that exists", path)
	}
	for _, input := range inputs {
		if source, sourceErr := os.Stat(input); err == nil && sourceErr == nil && os.SameFile(source, target) {
			return fmt.Errorf("%s is an input of this command; name another file", path)
		}
	}
	return nil
}

// writeFile replaces a file whole or not at all.
func writeFile(path string, write func(io.Writer) error) error {
	final := path
	// A device or a link is written through, not replaced.
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
		path = fmt.Sprintf("%s.%d.part", path, os.Getpid())
		defer os.Remove(path)
	}
	file, err := os.Create(path)
	if err == nil {
		err = errors.Join(write(file), file.Close())
	}
	if err == nil && path != final {
		err = os.Rename(path, final)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", final, err)
	}
	return nil
}
