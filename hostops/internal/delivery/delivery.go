// Package delivery puts files on a host, and keeps each one that they replace.
package delivery

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

var (
	// UploadScript defines stage_upload.
	//
	//go:embed upload.sh
	UploadScript string
	//go:embed delivery.sh
	deliveryScript string
)

// DiskLimit is for a step that writes a whole database, or an image, on the host.
const DiskLimit = 20 * time.Minute

// A Set is the files and folders that are to be put on a host. In the upload, each is named by its index.
type Set struct {
	paths []string
	files backup.Files
	// bundles maps the names of image bundles, which are too large for memory, to those in the upload.
	bundles map[string]string
}

// add takes a path on the host, and returns its name in the upload.
func (s *Set) add(target string) string {
	if s.files == nil {
		s.files, s.bundles = backup.Files{}, map[string]string{}
	}
	if i := slices.Index(s.paths, target); i >= 0 {
		return strconv.Itoa(i)
	}
	s.paths = append(s.paths, target)
	return strconv.Itoa(len(s.paths) - 1)
}

// AddFile replaces the file at that path, if there is one.
func (s *Set) AddFile(target string, file *backup.File) {
	name := s.add(target)
	s.files[name] = file
}

// AddFolder replaces the host's folder. With no files, it only sets that folder aside.
func (s *Set) AddFolder(target string, files backup.Files) {
	name := s.add(target)
	s.files.Put(name, files)
}

// AddImage takes the content from the bundle of that name, when the set is put.
func (s *Set) AddImage(target, bundle string) {
	name := s.add(target)
	s.bundles[bundle] = name
}

// Put keeps each file that it replaces. readImages is called only if an image was added.
func (s *Set) Put(ctx context.Context, h *change.Host, dataDir string, readImages func(backup.ImageTaker) error) (op.Result, error) {
	if len(s.paths) == 0 {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	var lines []string
	for i, target := range s.paths {
		if !path.IsAbs(target) || !path.IsAbs(dataDir) || script.CheckWords([]string{target}) != nil {
			return op.Result{}, op.Blocked(fmt.Errorf("%q is not a path that muster can write", target))
		}
		lines = append(lines, fmt.Sprintf("%d %s", i, target))
	}
	inputs := script.Inputs{
		"deliveries": strings.Join(lines, "\n"), "owners": OwnersOf(s.files),
		// This must not be op.StagingFolder, in which a new member may be waiting.
		"staging": path.Join(dataDir, "."+op.AsideFolder+".muster-new"),
		"aside":   path.Join(dataDir, op.AsideFolder) + ".muster-" + change.Stamp(),
	}
	var err error
	if inputs["upload"], inputs["sum"], err = s.upload(ctx, h, readImages); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	found, err := h.Call(ctx, DiskLimit, "deliver", script.Job{Inputs: inputs, Privileged: UploadScript + deliveryScript})
	return op.Result{Detail: change.DescribeKept(found["deliver"])}, err
}

var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// OwnersOf returns the input $owners, which has a line for each file whose owner or group is not root.
func OwnersOf(files backup.Files) string {
	var lines strings.Builder
	for name, file := range files {
		owner := cmp.Or(plainName.FindString(file.Owner), "root") + ":" + cmp.Or(plainName.FindString(file.Group), "root")
		if owner != "root:root" && !strings.Contains(name, "\n") {
			fmt.Fprintln(&lines, owner, name)
		}
	}
	return lines.String()
}

// upload packs every file before it sends any.
// The images may come from an archive on this very host, whose session runs one job at a time.
func (s *Set) upload(ctx context.Context, h *change.Host, readImages func(backup.ImageTaker) error) (file, sum string, err error) {
	packed, err := backup.NewScratch("")
	if err != nil {
		return "", "", err
	}
	defer packed.Close()
	archive := backup.NewWriter(packed, time.Now())
	err = archive.Add(s.files)
	if err == nil && len(s.bundles) > 0 {
		err = readImages(func(bundle string, size int64, content io.Reader) error {
			if s.bundles[bundle] == "" {
				return nil
			}
			entry, err := archive.Create(s.bundles[bundle], backup.File{Mode: 0o644}, size)
			if err == nil {
				_, err = io.Copy(entry, content)
			}
			return err
		})
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return "", "", err
	}
	return h.Session.Upload(ctx, etcd.StreamLimit, packed.Reader())
}
