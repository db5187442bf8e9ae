package openshift

import (
	"context"
	_ "embed"

	"muster/hostops/internal/change"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(saveMachine) }

//go:embed save_machine.sh
var saveMachineScript string

func saveMachine(ctx context.Context, h *change.Host, o op.SaveMachine) (op.Result, error) {
	if err := kube.CheckName("Machine", o.Machine); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	_, err := h.Call(ctx, kube.Limit, "save_machine", script.Job{
		Inputs:     script.Inputs{"name": o.NewName, "path": o.Path},
		Commands:   script.Commands{"run_get": o.Argv()},
		Privileged: saveMachineScript,
	})
	return op.Result{Change: op.Harmless}, op.Blocked(err)
}
