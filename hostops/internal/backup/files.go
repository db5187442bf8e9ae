package backup

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"strings"

	"muster/hostops/internal/script"
)

// A File is a regular file of a host, in memory. It may hold secrets.
// One that is to be sent may be a symbolic link, with its target as its Data.
type File struct {
	Mode         fs.FileMode
	Owner, Group string
	Data         []byte
}

// Files maps paths to files. A path is absolute on a host and relative in an archive.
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
// tar stores the second name of a file as a link, and muster passes no such link on to `k0s restore` or to a host.
type collector struct {
	files   Files
	links   map[string]string
	folders map[string]folder
	size    int64
}

func newCollector() *collector {
	return &collector{files: Files{}, links: map[string]string{}, folders: map[string]folder{}}
}

func (c *collector) take(name string, header *tar.Header, content io.Reader) (err error) {
	switch header.Typeflag {
	case tar.TypeDir:
		c.folders[name] = folder{header.FileInfo().Mode().Perm(), header.Uname, header.Gname}
	case tar.TypeLink:
		c.links[name] = path.Clean(header.Linkname)
	case tar.TypeSymlink:
		c.links[name] = path.Join(path.Dir(name), header.Linkname) //nolint:gosec // It is only looked up among the stream's own entries.
	case tar.TypeReg:
		c.size += header.Size
		if c.size > largestFiles {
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
	for name := range c.files {
		for at := path.Dir(name); at != "."; at = path.Dir(at) {
			if d, isListed := c.folders[at]; isListed {
				c.files[name] = c.files[name].within([]folder{d})
			}
		}
	}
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
