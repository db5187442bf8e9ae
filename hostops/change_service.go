package hostops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	rigexec "github.com/k0sproject/rig/exec"
	"github.com/k0sproject/rig/os/initsystem"

	"muster/cluster"
)

const (
	service = "k0scontroller"
	// serviceLimit is above the 90 s that systemd gives a unit to stop.
	serviceLimit = 2 * time.Minute
)

// initSystem is the part of rig's service control that is used.
type initSystem interface {
	RestartService(initsystem.Host, string) error
	StopService(initsystem.Host, string) error
	EnableService(initsystem.Host, string) error
	DisableService(initsystem.Host, string) error
}

func initSystemOf(host cluster.Host) (initSystem, error) {
	switch host.Service.Init {
	case cluster.Systemd:
		return initsystem.Systemd{}, nil
	case cluster.OpenRC:
		return initsystem.OpenRC{}, nil
	}
	return nil, errors.New("neither systemd nor OpenRC has a " + service + " service")
}

// Restart restarts k0s, or starts it if it is stopped. It does not wait for it.
func (c *Changer) Restart(ctx context.Context, host cluster.Host) error {
	system, err := initSystemOf(host)
	if err != nil {
		return err
	}
	return system.RestartService(serviceHost{c.runner(ctx, host)}, service)
}

// Enable has k0s start at boot.
func (c *Changer) Enable(ctx context.Context, host cluster.Host) error {
	system, err := initSystemOf(host)
	if err != nil || host.Service.Enabled {
		return err
	}
	return system.EnableService(serviceHost{c.runner(ctx, host)}, service)
}

// Stop stops k0s and keeps it from starting at boot.
func (c *Changer) Stop(ctx context.Context, host cluster.Host) error {
	system, err := initSystemOf(host)
	if err != nil {
		return err
	}
	h := serviceHost{c.runner(ctx, host)}
	if host.Service.Active {
		err = system.StopService(h, service)
	}
	if err == nil && host.Service.Enabled {
		err = system.DisableService(h, service)
	}
	return err
}

func (c *Changer) runner(ctx context.Context, host cluster.Host) func(command string) error {
	return func(command string) error {
		found, err := c.change(ctx, host, serviceLimit, nil, `change() { ask service within "$limit" `+command+"; }")
		return result(found, err, "service")
	}
}

// serviceHost lets rig compose the command, and runs it our way: as root,
// under the lock and a deadline, and with its error output kept.
type serviceHost struct{ run func(command string) error }

func (h serviceHost) Execf(format string, args ...any) error {
	args = slices.DeleteFunc(args, func(arg any) bool {
		_, isOption := arg.(rigexec.Option)
		return isOption
	})
	return h.run(strings.TrimSuffix(fmt.Sprintf(format, args...), " 2> /dev/null"))
}

func (serviceHost) ExecOutputf(string, ...any) (string, error) { return "", errors.ErrUnsupported }

func (serviceHost) Sudo(command string) (string, error) { return command, nil }
