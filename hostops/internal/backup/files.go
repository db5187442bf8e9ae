package backup

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"muster/hostops/internal/script"
	"muster/internal/op"
)

// A File is a regular file of a host, in memory. It may hold secrets.
// One that is to be sent may be a symbolic link, with its target as its Data.
type File struct {
	Mode         fs.FileMode
	Owner, Group string
	Data         []byte
}

// Files are by their path, which is absolute on a host and relative in an archive.
type Files map[string]*File

// Below returns the files below a folder, by their path from there.
func (all Files) Below(folder string) Files {
	below := Files{}
	for name, file := range all {
		if rest, isBelow := strings.CutPrefix(name, folder+"/"); isBelow {
			below[rest] = file
		}
	}
	return below
}

// Put adds files below a folder.
func (all Files) Put(folder string, files Files) {
	for name, file := range files {
		all[path.Join(folder, name)] = file
	}
}

// Data is nil for a file that is not there.
func (all Files) Data(name string) []byte {
	if file := all[name]; file != nil {
		return file.Data
	}
	return nil
}

// Equal compares names and content.
func (all Files) Equal(other Files) bool {
	return maps.EqualFunc(all, other, func(a, b *File) bool { return bytes.Equal(a.Data, b.Data) })
}

// largestFiles bounds what is read into memory from one archive or host. A PKI and manifests take a few megabytes.
const largestFiles = 256 << 20

// A collector gathers the entries of a tar stream, with each link as a copy of its target.
// tar stores the second name of a file as a link, and neither `k0s restore` nor a host gets one from muster.
type collector struct {
	files Files
	links map[string]string
	size  int64
}

func newCollector() *collector { return &collector{files: Files{}, links: map[string]string{}} }

func (c *collector) take(name string, header *tar.Header, content io.Reader) (err error) {
	switch header.Typeflag {
	case tar.TypeLink:
		c.links[name] = path.Clean(header.Linkname)
	case tar.TypeSymlink:
		c.links[name] = path.Join(path.Dir(name), header.Linkname) //nolint:gosec // It is only looked up among the stream's own entries.
	case tar.TypeReg:
		if c.size += header.Size; c.size > largestFiles {
			return fmt.Errorf("with %s, the files beside the database have more than %d MiB", script.Printable(name), largestFiles>>20)
		}
		file := &File{Mode: header.FileInfo().Mode().Perm(), Owner: header.Uname, Group: header.Gname}
		file.Data, err = io.ReadAll(content)
		c.files[name] = file
	}
	return err
}

// all leaves out a link that leads to no file of the stream.
func (c *collector) all() Files {
	for name, target := range c.links {
		for range len(c.links) {
			if next, isLink := c.links[target]; isLink {
				target = next
			}
		}
		if file := c.files[target]; file != nil {
			c.files[name] = file
		}
	}
	return c.files
}

func eachEntry(r io.Reader, take func(name string, header *tar.Header, content io.Reader) error) error {
	for entries := tar.NewReader(r); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		name := path.Clean(header.Name)
		if !fs.ValidPath(name) {
			return fmt.Errorf("it has the entry %.80q, which leads out of its folder", header.Name)
		}
		if err := take(name, header, entries); err != nil {
			return err
		}
	}
}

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
