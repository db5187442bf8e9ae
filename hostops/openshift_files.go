package hostops

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"muster/cluster"
)

const maxDiffBytes = 64 << 10

// secretive matches paths and content that a diff must not show. It errs
// toward hiding: a reviewer can look at the host, and a plan is passed around.
var secretive = regexp.MustCompile(`(?i)secret|passw|token|credential|private|kubeconfig|auth|shadow|keytab|psk|\bkey|key\b|_key|://[^/\s]+@|\.(pem|env|nmconnection)$`)

func showable(content []byte) bool {
	return len(content) < maxDiffBytes && utf8.Valid(content) && !bytes.ContainsRune(content, 0) && !secretive.Match(content)
}

func (f configFile) sum() string { return fmt.Sprintf("%x", sha256.Sum256(f.content)) }

// Compare holds the host's files against a config. The result has no Config
// if that could not be done, and another one if the disk is on another.
func (r *Reader) Compare(ctx context.Context, host cluster.Host, config *MachineConfig) cluster.Daemon {
	paths := slices.Sorted(maps.Keys(config.files))
	var entries strings.Builder
	for _, path := range paths {
		f, show := config.files[path], "hide"
		if f.mode&0o004 != 0 && !secretive.MatchString(path) && showable(f.content) {
			show = "show"
		}
		fmt.Fprintf(&entries, "%s %s %s\n", f.sum(), show, path)
	}
	found, failure := r.run(ctx, r.dialer.options.Timeout, job{
		inputs: inputs{"files": entries.String(), "most": strconv.Itoa(maxDiffBytes)}, privileged: filesScript + "compare_files",
	})
	daemon := host.Daemon
	if failure != nil || !found.has("compared") {
		return daemon
	}
	if daemon.Config = cmp.Or(found.line("on-disk", 0), config.name); daemon.Config != config.name {
		return daemon
	}
	for i, path := range paths {
		if file := config.files[path].against(found, strconv.Itoa(i+1)); file.Difference != "" {
			file.Path = path
			daemon.Drifted = append(daemon.Drifted, file)
		}
	}
	return daemon
}

func (f configFile) against(found answers, n string) cluster.File {
	content, shown := found.output("content-" + n)
	switch sum, mode := found.line("file-"+n, 0), found.line("file-"+n, 1); {
	case sum == "":
		return cluster.File{Difference: "is missing"}
	case sum == f.sum() && mode != fmt.Sprintf("%o", f.mode):
		return cluster.File{Difference: fmt.Sprintf("has mode %s, not %o", mode, f.mode)}
	case sum == f.sum():
		return cluster.File{}
	case !shown || !showable(content):
		return cluster.File{Difference: "has other content, not shown since it is large, binary or may hold secrets"}
	}
	file := cluster.File{Difference: "has other content"}
	for line := range strings.Lines(udiff.Unified("on disk", "in the config", string(content), string(f.content))) {
		file.Diff = append(file.Diff, printable(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
	}
	return file
}

// RestoreFile writes a file as the config has it, and returns where the old one
// is kept, if there was one.
func (c *Changer) RestoreFile(ctx context.Context, host cluster.Host, config *MachineConfig, path string) (kept string, err error) {
	f, ok := config.files[path]
	if !ok {
		return "", fmt.Errorf("%s has no file %q", config.name, path)
	}
	found, err := c.change(ctx, host, fileLimit,
		inputs{"path": path, "content": base64.StdEncoding.EncodeToString(f.content), "mode": fmt.Sprintf("%o", f.mode), "stamp": stamp()},
		filesScript+"change() { ask restore restore_file; }")
	return found.line("restore", 0), result(found, err, "restore")
}
