package change

import (
	"context"
	"strings"

	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { Register(setAside) }

func setAside(ctx context.Context, h *Host, o op.SetAside) (op.Result, error) {
	if len(o.Paths) == 0 {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	kept, err := h.SetAside(ctx, o.Paths)
	return op.Result{Detail: DescribeKept(kept)}, err
}

// DescribeKept is for a receipt.
func DescribeKept(kept []string) string {
	if len(kept) == 0 {
		return ""
	}
	return "kept as " + strings.Join(kept, ", ")
}

// Kept reads the new names that set_aside has printed.
func Kept(answer script.Answer) (kept []string) {
	for line := range strings.Lines(string(answer.Stdout)) {
		kept = append(kept, script.Printable(strings.TrimSpace(line)))
	}
	return kept
}

// SetAside renames the paths that exist. It returns their new names, even if a later one fails.
func (h *Host) SetAside(ctx context.Context, paths []string) (kept []string, err error) {
	if err := script.CheckWords(paths); err != nil {
		return nil, err
	}
	found, err := h.Call(ctx, FileLimit, "set_aside", script.Job{
		Inputs:     script.Inputs{"paths": strings.Join(paths, "\n"), "stamp": Stamp()},
		Privileged: FilesScript,
	})
	return Kept(found["set_aside"]), err
}
