// Package release finds the files of a k0s release on the operator's machine, and downloads those that are missing.
package release

import (
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"muster/internal/op"
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_ARM: "arm", elf.EM_RISCV: "riscv64"}

var (
	versionInName = regexp.MustCompile(`v?(1\.\d+\.\d+(?:-(?:alpha|beta|rc)\.\d+)?(?:\+k0s\.\d+)?)`)
	archInName    = regexp.MustCompile(`[-_](amd64|arm64|arm|riscv64)(\.tar)?$`)
)

// Binary describes a k0s without running it, since it may be for another system than the operator's.
//
// A release names its Kubernetes among its Go modules, and has the same version. Only the file's name can tell which build
// of that it is. A file that shows no version or no architecture is taken for any, until a host has run it.
func Binary(path string) (op.Asset, error) {
	asset, err := describe(path)
	if err != nil {
		return asset, err
	}
	if match := versionInName.FindStringSubmatch(asset.Name); match != nil {
		asset.Version = "v" + match[1]
	}
	if program, err := elf.Open(path); err == nil {
		asset.Arch = cmp.Or(architectures[program.Machine], program.Machine.String())
		_ = program.Close()
	}
	info, err := buildinfo.ReadFile(path)
	if asset.Arch == "" && !isScript(path) {
		return asset, errors.New("it is not a program for Linux")
	}
	if err != nil {
		return asset, nil //nolint:nilerr // It is no Go program, and may run one.
	}
	for _, module := range info.Deps {
		if module.Path == "k8s.io/kubernetes" && !regexp.MustCompile(`^`+regexp.QuoteMeta(module.Version)+`\b`).MatchString(asset.Version) {
			asset.Version = module.Version
		}
	}
	return asset, nil
}

func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(head) == "#!"
}

// Bundle describes a bundle of images. k0s ends the name of its own in their architecture.
func Bundle(path string) (op.Asset, error) {
	asset, err := describe(path)
	if match := archInName.FindStringSubmatch(asset.Name); match != nil {
		asset.Arch = match[1]
	}
	if strings.ContainsAny(asset.Name, "\n") {
		err = errors.New("its name has a line break")
	}
	return asset, err
}

func describe(path string) (asset op.Asset, err error) {
	if asset.Path, err = filepath.Abs(path); err != nil {
		return asset, err
	}
	asset.Name = filepath.Base(path)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return asset, cmp.Or(errors.Unwrap(err), errors.New("it is empty, or is no regular file"))
	}
	file, err := os.Open(path)
	if err != nil {
		return asset, errors.Unwrap(err)
	}
	defer file.Close()
	hash := sha256.New()
	asset.Size, err = io.Copy(hash, file)
	asset.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return asset, err
}

// Find returns the path of the first file that is the planned one. Its error is about the last.
func Find(planned op.Asset, paths ...string) (found string, err error) {
	for _, path := range paths {
		if info, statErr := os.Stat(path); statErr == nil && info.Size() != planned.Size {
			err = fmt.Errorf("%s is another file", path)
			continue
		}
		asset, describeErr := describe(path)
		switch {
		case describeErr != nil:
			err = fmt.Errorf("%s: %w", path, describeErr)
		case asset.SHA256 != planned.SHA256:
			err = fmt.Errorf("%s has the SHA-256 %s", path, asset.SHA256)
		default:
			return asset.Path, nil
		}
	}
	return "", cmp.Or(err, os.ErrNotExist)
}
