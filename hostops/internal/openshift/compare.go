package openshift

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"muster/cluster"
	"muster/hostops/internal/script"
)

//go:embed compare.sh
var compareScript string

const maxDiffBytes = 64 << 10

// secretive matches paths and content that a diff must not show. It errs
// toward hiding: a reviewer can look at the host, and a plan is passed around.
var secretive = regexp.MustCompile(`(?i)secret|passw|token|credential|private|kubeconfig|auth|shadow|keytab|psk|` +
	`\bkey|key\b|_key|://[^/\s]+@|\.(pem|env|nmconnection)$`)

func showable(content []byte) bool {
	return len(content) < maxDiffBytes && utf8.Valid(content) && !bytes.ContainsRune(content, 0) && !secretive.Match(content)
}

// Compare compares the host's files with the config, and lists those that differ in the result's Drifted.
// The result's Config is empty if the comparison failed.
// If the host's disk is on another config, Config names that one, and no files are listed.
func (c Config) Compare(ctx context.Context, session *script.Session, host cluster.Host) cluster.Daemon {
	paths := slices.Sorted(maps.Keys(c.files))
	var entries strings.Builder
	for _, path := range paths {
		f := c.files[path]
		visibility := "hide"
		if f.mode&0o004 != 0 && !secretive.MatchString(path) && showable(f.content) {
			visibility = "show"
		}
		fmt.Fprintf(&entries, "%s %s %s\n", f.sum(), visibility, path)
	}
	found, failure := session.Read(ctx, script.Job{
		Inputs:     script.Inputs{"files": entries.String(), "max_bytes": strconv.Itoa(maxDiffBytes)},
		Privileged: compareScript + "compare_files",
	})
	daemon := host.Daemon
	if failure != nil || !found.Has("compared") {
		return daemon
	}
	daemon.Config = cmp.Or(found.Fact("on-disk"), c.name)
	if daemon.Config != c.name {
		return daemon
	}
	for i, path := range paths {
		file := c.files[path].difference(found, strconv.Itoa(i+1))
		if file.Difference != "" {
			file.Path = path
			daemon.Drifted = append(daemon.Drifted, file)
		}
	}
	return daemon
}

// difference compares f with the nth file that compare.sh reported.
func (f configFile) difference(found script.Answers, n string) cluster.File {
	content, shown := found.Output("content-" + n)
	sum := found.Fact("sum-" + n)
	mode := found.Fact("mode-" + n)
	switch {
	case sum == "":
		return cluster.File{Difference: "is missing"}
	case sum == f.sum() && mode != f.octalMode():
		return cluster.File{Difference: fmt.Sprintf("has mode %s, not %o", mode, f.mode)}
	case sum == f.sum():
		return cluster.File{}
	case !shown || !showable(content):
		return cluster.File{Difference: "has other content, not shown since it is large, binary or may hold secrets"}
	}
	file := cluster.File{Difference: "has other content"}
	for line := range strings.Lines(udiff.Unified("on disk", "in the config", string(content), string(f.content))) {
		file.Diff = append(file.Diff, script.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
	}
	return file
}
