package backup

import (
	"context"
	_ "embed"
	"io"
	"maps"
	"path"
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
	// ToEdit is set for files that go back to where they were, and so need not make up for the modes of their folders.
	ToEdit bool
}

// List returns the paths of the selected files. It follows links.
func List(ctx context.Context, session *script.Session, wanted Selection) ([]string, error) {
	listed, err := list(ctx, session, wanted)
	return slices.Sorted(maps.Keys(listed)), err
}

// A listing has the folders above each file, the innermost first.
type listing map[string][]folder

func list(ctx context.Context, session *script.Session, wanted Selection) (listing, error) {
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
	return parseListing(string(found["list"].Stdout)), nil
}

func parseListing(text string) listing {
	listed := listing{}
	var folders, next []folder
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' }) {
		if described, isFolder := strings.CutPrefix(line, ":"); isFolder {
			if d, isSound := parseFolder(described); isSound {
				next = append(next, d)
			}
			continue
		}
		if next != nil {
			folders, next = next, nil
		}
		listed[line] = folders
	}
	return listed
}

// Fetch reads the selected files of a host. It changes nothing there.
// Each gets a mode and an owner that protect it as its folders did.
func Fetch(ctx context.Context, session *script.Session, wanted Selection) (Files, error) {
	listed, err := list(ctx, session, wanted)
	files := Files{}
	if err != nil || len(listed) == 0 {
		return files, err
	}
	command := op.Argv{"tar", "-c", "-h", "-f", "-", "-C", "/"}
	for _, file := range slices.Sorted(maps.Keys(listed)) {
		command = append(command, strings.TrimPrefix(file, "/"))
	}
	c := newCollector()
	err = session.Pipe(ctx, fetchLimit, command, func(r io.Reader) error { return eachEntry(r, c.take) })
	files.Put("/", c.all())
	for name, folders := range listed {
		if name = path.Clean(name); files[name] != nil && !wanted.ToEdit {
			files[name] = files[name].within(folders)
		}
	}
	return files, err
}
