package backup

import (
	"context"
	_ "embed"
	"io"
	"slices"
	"strings"
	"time"

	"muster/hostops/internal/script"
	"muster/internal/op"
)

//go:embed files.sh
var filesScript string

const fetchLimit = 5 * time.Minute

// A Selection names what [Fetch] reads. What is not there, and what is no regular file, is passed over.
type Selection struct {
	Files []string
	// Folders are read with all below them, but for what muster has set aside.
	Folders []string
}

// List returns the paths of the selected files. It follows links.
func List(ctx context.Context, session *script.Session, wanted Selection) ([]string, error) {
	if len(wanted.Files)+len(wanted.Folders) == 0 {
		return nil, nil
	}
	lines := func(paths []string) string { return strings.Join(paths, "\n") }
	found, failure := session.Read(ctx, script.Job{
		Inputs:     script.Inputs{"files": lines(wanted.Files), "folders": lines(wanted.Folders)},
		Privileged: filesScript + "ask list list_files",
	})
	if failure != nil {
		return nil, failure
	}
	paths := strings.FieldsFunc(string(found["list"].Stdout), func(c rune) bool { return c == '\n' })
	return slices.Compact(slices.Sorted(slices.Values(paths))), nil
}

// Fetch reads the selected files of a host. It changes nothing there.
func Fetch(ctx context.Context, session *script.Session, wanted Selection) (Files, error) {
	paths, err := List(ctx, session, wanted)
	files := Files{}
	if err != nil || len(paths) == 0 {
		return files, err
	}
	command := op.Argv{"tar", "-c", "-h", "-f", "-", "-C", "/"}
	for _, file := range paths {
		command = append(command, strings.TrimPrefix(file, "/"))
	}
	c := newCollector()
	err = session.Pipe(ctx, fetchLimit, command, func(r io.Reader) error { return eachEntry(r, c.take) })
	files.Put("/", c.all())
	return files, err
}
