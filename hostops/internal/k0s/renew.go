package k0s

import (
	"context"
	"strings"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(renewByRestart) }

// renewByRestart is one command, so that a run that is killed cannot leave k0s running without its certificates.
func renewByRestart(ctx context.Context, h *change.Host, o op.RenewByRestart) (op.Result, error) {
	if err := change.CheckService(o.Service); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	found, err := h.Call(ctx, change.ServiceLimit, "renew", script.Job{
		Inputs:     script.Inputs{"paths": strings.Join(o.SetAside, "\n"), "stamp": change.Stamp()},
		Commands:   script.Commands{"restart_service": o.Service.Restart()},
		Privileged: change.FilesScript + "renew() {\nkept=$(set_aside) || return\nrestart_service >/dev/null && echo \"$kept\"\n}",
	})
	if kept := found.Fact("renew"); kept != "" {
		return op.Result{Detail: "the old leaves are kept beside the new, as in " + kept}, err
	}
	return op.Result{}, err
}
