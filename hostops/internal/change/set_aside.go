package change

import (
	"context"
	"strings"

	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { Register(setAside) }

// setAside renames the paths that exist. Its result has their new names, even if a later one fails.
func setAside(ctx context.Context, h *Host, o op.SetAside) (op.Result, error) {
	if len(o.Paths) == 0 {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	if err := script.CheckWords(o.Paths); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	found, err := h.Call(ctx, FileLimit, "set_aside", script.Job{
		Inputs:     script.Inputs{"paths": strings.Join(o.Paths, "\n"), "stamp": Stamp()},
		Privileged: FilesScript,
	})
	return op.Result{Detail: DescribeKept(found["set_aside"])}, err
}

// DescribeKept words, for a receipt, the new names that set_aside has printed.
func DescribeKept(answer script.Answer) string {
	var kept []string
	for line := range strings.Lines(string(answer.Stdout)) {
		kept = append(kept, script.Printable(strings.TrimSpace(line)))
	}
	if len(kept) == 0 {
		return ""
	}
	return "kept as " + strings.Join(kept, ", ")
}
