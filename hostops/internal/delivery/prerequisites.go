package delivery

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"muster/hostops/internal/change"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

//go:embed prerequisites.sh
var prerequisitesScript string

// CheckPrerequisites fails with all that the host lacks for what it is to be sent.
func CheckPrerequisites(ctx context.Context, h *change.Host, wanted op.Prerequisites) error {
	var ports strings.Builder
	for _, port := range wanted.Ports {
		fmt.Fprintf(&ports, "%d:%04[1]X\n", port)
	}
	found, err := h.Call(ctx, change.FileLimit, "list_faults", script.Job{
		Inputs: script.Inputs{
			"programs": strings.Join(wanted.Programs, "\n"), "ports": ports.String(), "absent": strings.Join(wanted.Absent, "\n"),
		},
		Privileged: probe.DetectScript + prerequisitesScript,
	})
	if faults := strings.TrimSpace(string(found["list_faults"].Stdout)); faults != "" {
		return errors.New(script.Printable(strings.ReplaceAll(faults, "\n", "; ")))
	}
	if err != nil || wanted.BinarySize == 0 {
		return err
	}
	// The upload and the copy that is put in place may share a file system.
	needed := strconv.FormatInt(2*wanted.BinarySize>>10, 10)
	if err := h.CheckRoom(ctx, op.UploadFolder, needed); err != nil {
		return err
	}
	return h.CheckRoom(ctx, path.Dir(wanted.Binary), needed)
}
