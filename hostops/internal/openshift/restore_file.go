package openshift

import (
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(restoreFile) }

//go:embed restore_file.sh
var restoreFileScript string

func restoreFile(ctx context.Context, h *change.Host, o op.RestoreFile) (op.Result, error) {
	source, err := h.Peer(o.Source)
	if err != nil {
		return op.Result{}, change.Declined(err)
	}
	config, err := FetchConfig(ctx, source.Session, o.Kubectl, o.Config)
	if err != nil {
		return op.Result{}, change.Declined(err)
	}
	kept, err := config.restore(ctx, h, o.Path)
	if kept == "" {
		return op.Result{}, err
	}
	return op.Result{Detail: "the old one is " + kept}, err
}

// restore writes one of the config's files, and returns where the old one is kept, if there was one.
func (c Config) restore(ctx context.Context, h *change.Host, path string) (kept string, err error) {
	file, ok := c.files[path]
	if !ok {
		return "", fmt.Errorf("%s has no file %q", c.name, path)
	}
	found, err := h.Call(ctx, change.FileLimit, "restore_file", script.Job{
		Inputs: script.Inputs{
			"path":    path,
			"content": base64.StdEncoding.EncodeToString(file.content),
			"mode":    file.octalMode(),
			"stamp":   change.Stamp(),
		},
		Privileged: change.FilesScript + restoreFileScript,
	})
	return found.Fact("restore_file"), err
}
