package change

import (
	"context"
	"fmt"
	"time"

	"muster/cluster"
	"muster/internal/op"
)

func init() {
	Register(restart)
	Register(stop)
	Register(func(ctx context.Context, h *Host, o op.Start) (op.Result, error) { return restart(ctx, h, o.Restart) })
}

// ServiceLimit bounds one command of the init system.
const ServiceLimit = op.ServiceSeconds * time.Second

// CheckService rejects a service that no init system knows, since its commands
// would otherwise be systemd's by default.
func CheckService(service op.Service) error {
	if service.Init != cluster.Systemd && service.Init != cluster.OpenRC {
		return fmt.Errorf("neither systemd nor OpenRC has a %s service", service.Name)
	}
	return nil
}

func restart(ctx context.Context, h *Host, o op.Restart) (op.Result, error) {
	if err := CheckService(o.Service); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	return runCommands(ctx, h, o)
}

func stop(ctx context.Context, h *Host, o op.Stop) (op.Result, error) {
	if err := CheckService(o.Service); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	if len(o.Commands()) == 0 && o.Pods == nil {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	var result op.Result
	var err error
	if len(o.Commands()) > 0 {
		result, err = runCommands(ctx, h, o)
	}
	if err == nil && o.Pods != nil {
		_, err = h.Do(ctx, *o.Pods)
	}
	// The record comes last, since it counts only while it is newer than etcd's database.
	if err == nil && o.For != "" {
		err = h.RecordUnfinished(ctx, o.For)
	}
	return result, err
}
