package k0s

import (
	"context"
	_ "embed"
	"strings"

	"muster/hostops/internal/change"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(setHostname) }

//go:embed hostname.sh
var hostnameScript string

func setHostname(ctx context.Context, h *change.Host, o op.SetHostname) (op.Result, error) {
	err := kube.CheckName("host", o.Name)
	if err == nil && len(o.SetAside) > 0 {
		err = script.CheckWords(o.SetAside)
	}
	if err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	dropIn := ""
	if o.CloudInit {
		dropIn = op.CloudInitDropIn
	}
	_, err = h.Call(ctx, kube.Limit, "set_hostname", script.Job{
		Inputs:     script.Inputs{"name": o.Name, "paths": strings.Join(o.SetAside, "\n"), "stamp": change.Stamp(), "drop_in": dropIn},
		Commands:   script.Commands{"run_rename": o.Argv()},
		Privileged: change.FilesScript + hostnameScript,
	})
	return op.Result{}, err
}
