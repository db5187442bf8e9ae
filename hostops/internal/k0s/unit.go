package k0s

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/change"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(addTokenFile) }

//go:embed unit.sh
var unitScript string

// A unitFile is a systemd unit, a drop-in or an OpenRC script. Its text may hold secrets.
type unitFile struct{ path, text string }

func addTokenFile(ctx context.Context, h *change.Host, o op.AddTokenFile) (op.Result, error) {
	if err := errors.Join(change.CheckService(o.Service), script.CheckWords([]string{o.Path})); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	files, err := readUnitFiles(ctx, h, o.Service)
	if err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	unit, err := unitWithCommandLine(files)
	if err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	return op.Result{}, replaceFile(ctx, h, o.Service, unit, withTokenFile(unit.text, o.Path), o.Path)
}

// replaceFile keeps the old file, and fails if that has changed since it was read. It first makes the token file, if one is named.
func replaceFile(ctx context.Context, h *change.Host, service op.Service, old unitFile, text, tokenFile string) error {
	_, err := h.Call(ctx, kube.Limit, "replace_unit", script.Job{
		Inputs: script.Inputs{
			"unit":     old.path,
			"old_sum":  fmt.Sprintf("%x", sha256.Sum256([]byte(old.text))),
			"new_text": text,
			"stamp":    change.Stamp(),
			"reload":   script.Yes(service.Init == cluster.Systemd),
			"path":     tokenFile,
			"content":  noToken,
		},
		Privileged: change.FilesScript + tokenScript + unitScript,
	})
	return err
}

// readUnitFiles returns the service's files, with those that override others last.
func readUnitFiles(ctx context.Context, h *change.Host, service op.Service) ([]unitFile, error) {
	found, err := h.Run(ctx, change.FileLimit, script.Job{
		Inputs:     script.Inputs{"service": service.Name},
		Privileged: unitScript + "report_units",
	})
	if err != nil {
		return nil, err
	}
	var files []unitFile
	for n := 1; found.Has("unit-path-" + strconv.Itoa(n)); n++ {
		textName := "unit-text-" + strconv.Itoa(n)
		if err := change.Outcome(found, textName); err != nil {
			return nil, err
		}
		files = append(files, unitFile{
			path: string(found["unit-path-"+strconv.Itoa(n)].Stdout),
			text: string(found[textName].Stdout),
		})
	}
	return files, nil
}

var (
	commandLine          = regexp.MustCompile(`(?m)^(ExecStart|command_args)=.`)
	continuedCommandLine = regexp.MustCompile(`(?m)^(ExecStart|command_args)=.*\\$`)
)

// unitWithCommandLine returns the last file that sets the command line, since that one wins.
func unitWithCommandLine(files []unitFile) (unitFile, error) {
	var unit unitFile
	for _, file := range files {
		if commandLine.MatchString(file.text) {
			unit = file
		}
	}
	if unit.path == "" || continuedCommandLine.MatchString(unit.text) {
		return unit, errors.New("the command line is not where k0s installs it, or not on one line; add --token-file by hand")
	}
	return unit, nil
}

// withTokenFile adds the flag to the command line, and changes no other line.
func withTokenFile(text, path string) string {
	var edited strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		switch {
		case !commandLine.MatchString(line) || strings.Contains(line, "--token-file"):
		case strings.HasPrefix(line, "ExecStart="):
			line += " --token-file=" + path
		case strings.HasSuffix(line, `"`):
			line = strings.TrimSuffix(line, `"`) + " '--token-file=" + path + `'"`
		}
		edited.WriteString(line + "\n")
	}
	return edited.String()
}
