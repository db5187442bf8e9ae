package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
)

// gunzip is gzip -dc.
func (p *process) gunzip(context.Context) int {
	unzipped, err := gzip.NewReader(p.stdin)
	if err != nil {
		return p.check(err)
	}
	return p.output(io.ReadAll(unzipped))
}

// tar is tar -c -C FOLDER NAME..., tar -x -z -f FILE -C FOLDER and tar -xzO NAME.
func (p *process) tar(context.Context) int {
	folder, _ := p.option("-C")
	if slices.Contains(p.args, "-c") {
		return p.check(p.pack(folder, p.args[slices.Index(p.args, "-C")+2:]))
	}
	var files []string
	if file, given := p.option("-f"); given && file != "-" {
		files = []string{file}
	}
	data, _ := p.input(files)
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return p.check(err)
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && folder != "":
			return 0
		case err != nil:
			return p.check(err)
		case folder == "" && header.Name == p.args[len(p.args)-1]:
			return p.output(io.ReadAll(archive))
		case folder != "" && header.Typeflag == tar.TypeReg:
			content, err := io.ReadAll(archive)
			if err := errors.Join(err, p.host.WriteFile(path.Join(folder, path.Clean("/"+header.Name)), string(content))); err != nil {
				return p.check(err)
			}
		}
	}
}

func (p *process) pack(folder string, names []string) error {
	archive := tar.NewWriter(p.stdout)
	for _, name := range names {
		err := fs.WalkDir(os.DirFS(p.host.Path(folder)), name, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content := p.host.readFile(path.Join(folder, file))
			if err = archive.WriteHeader(&tar.Header{Name: file, Mode: 0o640, Size: int64(len(content))}); err == nil {
				_, err = io.WriteString(archive, content)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// dd reads blocks of a file, or writes its input as the end of one.
func (p *process) dd(context.Context) int {
	number := func(name string) int64 {
		text, _ := p.option(name)
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	}
	name, reads := p.option("if")
	if !reads {
		name, _ = p.option("of")
	}
	file, err := os.OpenFile(p.host.Path(name), os.O_RDWR, 0)
	if err != nil {
		return p.check(err)
	}
	defer file.Close()
	size := number("bs")
	if reads {
		_, err = io.Copy(p.stdout, io.NewSectionReader(file, size*number("skip"), size*number("count")))
	} else if err = file.Truncate(size * number("seek")); err == nil {
		_, err = io.Copy(io.NewOffsetWriter(file, size*number("seek")), p.stdin)
	}
	return p.check(err)
}
