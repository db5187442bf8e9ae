package change

import (
	"context"
	"fmt"
	"time"

	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	Register(runCommands)
	Register(func(context.Context, *Host, op.Wait) (op.Result, error) { return op.Result{Change: op.Harmless}, nil })
}

func runCommands(ctx context.Context, h *Host, o op.Commands) (op.Result, error) {
	commands := o.Commands()
	// An operation gives no command if it lacks its target, as a Leave without an address does.
	if len(commands) == 0 {
		return op.Result{Change: op.Harmless}, fmt.Errorf("refusing to run %T, because it names nothing to act on", o)
	}
	for _, argv := range commands {
		if err := h.RunCommand(ctx, time.Duration(o.Seconds())*time.Second, argv); err != nil {
			return op.Result{}, err
		}
	}
	return op.Result{}, nil
}

// RunCommand runs one command line under the lock.
func (h *Host) RunCommand(ctx context.Context, limit time.Duration, argv op.Argv) error {
	_, err := h.Call(ctx, limit, "run_command", script.Job{Commands: script.Commands{"run_command": argv}})
	return err
}
