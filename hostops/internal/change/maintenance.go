package change

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	Register(stopForProgram)
	Register(recordProgram)
	Register(reboot)
}

//go:embed maintenance.sh
var maintenanceScript string

func stopForProgram(ctx context.Context, h *Host, o op.StopForProgram) (op.Result, error) {
	if err := CheckService(o.Service); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	// The record comes first, so that a later run never finds the controller stopped without it.
	if err := h.record(ctx, "record_stop", o.Record, o.Kept, o.Version); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	result, err := stop(ctx, h, op.Stop{Service: o.Service, Disabled: true})
	if err != nil || o.Pods == nil {
		return result, err
	}
	return h.Do(ctx, op.EndPods(*o.Pods))
}

// recordProgram is the host's part of [op.RunProgram]. The agent has run the program already.
func recordProgram(ctx context.Context, h *Host, o op.RunProgram) (op.Result, error) {
	if err := h.record(ctx, "record_success", o.Record, o.Kept, ""); err != nil {
		return op.Result{}, fmt.Errorf("the program has succeeded, but that could not be recorded on the host: %w", err)
	}
	return op.Result{}, nil
}

func (h *Host) record(ctx context.Context, function string, record cluster.Maintenance, kept op.Kept, version string) error {
	_, err := h.Call(ctx, FileLimit, function, script.Job{
		Inputs: script.Inputs{
			"record": script.MaintenanceRecord, "of": record.Of, "files": strings.Join(kept.Files, "\n"), "kept": kept.Folder,
			"version": version,
		},
		Privileged: maintenanceScript,
	})
	return err
}

const rebootLimit = 30 * time.Second

func reboot(ctx context.Context, h *Host, o op.Reboot) (op.Result, error) {
	if err := errors.Join(CheckService(op.Service{Init: o.Init}), script.CheckWords([]string{string(o.Boot)})); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	found, err := h.Call(ctx, rebootLimit, "reboot_once", script.Job{
		Inputs:     script.Inputs{"boot": string(o.Boot)},
		Commands:   script.Commands{"run_reboot": o.Argv()},
		Privileged: script.InhibitorsScript + maintenanceScript,
	})
	// The shutdown may end the command or the connection. So only an exit status that is no signal's is a refusal.
	const firstSignal = 128
	if exit := found["reboot_once"].Exit; exit > 0 && exit < firstSignal {
		return op.Result{}, op.Blocked(err)
	}
	return op.Result{}, err
}
