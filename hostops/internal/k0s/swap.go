package k0s

import (
	"context"
	_ "embed"
	"errors"
	"path"
	"strings"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(swapBinary) }

//go:embed swap.sh
var swapScript string

// dataRecord is the file in which an upgrade describes the data as the old k0s has left it.
const dataRecord = "/var/lib/muster/before-upgrade"

// swapLimit covers a copy of the old binary, and the 90 s that systemd gives a unit to stop.
const swapLimit = 5 * time.Minute

func swapBinary(ctx context.Context, h *change.Host, o op.SwapBinary) (op.Result, error) {
	if err := errors.Join(change.CheckService(o.Service), script.CheckWords([]string{o.Binary})); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	if err := checkSource(ctx, h, o); err != nil {
		return op.Result{}, op.Blocked(err)
	}
	stamp := change.Stamp()
	found, err := h.Call(ctx, swapLimit, "swap_binary", script.Job{
		Inputs: script.Inputs{
			"source": o.Source, "binary": o.Binary, "running": script.Yes(o.Running), "stays_stopped": script.Yes(o.StaysStopped),
			"keep": o.Keep, "stamp": stamp, "process": op.PIDOf(o.Process),
			"part": partOf(path.Dir(o.Binary)), "keeps_only_last": script.Yes(o.KeepsOnlyLast),
			"data": strings.Join(o.Data, "\n"), "data_record": dataRecord,
			"outdated": strings.Join(o.Outdated, "\n"), "restage": o.Restage, "only_if_untouched": script.Yes(o.OnlyIfUntouched),
			"drop_in_folder": op.DropInFolder, "drop_ins_in": o.DropInsIn, "drop_ins_out": o.DropInsOut,
		},
		Commands:   script.Commands{"run_stop": o.Service.Stop(), "run_start": o.Service.Restart()},
		Privileged: rebuild.UntouchedScript + swapScript,
	})
	switch {
	case err == nil && found.Fact("swap_binary") != "":
		return op.Result{}, op.Blocked(errors.New("the new k0s has just opened the data, so the old one must not run on it"))
	case err == nil && o.Keep != "":
		return op.Result{Detail: "kept as " + o.Keep + stamp}, nil
	}
	return op.Result{}, err
}

// checkSource repeats what was checked before the first stop, since this host's turn may come hours later.
func checkSource(ctx context.Context, h *change.Host, o op.SwapBinary) error {
	if o.Source == "" || o.SHA256+o.Config == "" {
		return nil
	}
	found, err := h.Run(ctx, hashLimit, script.Job{
		Inputs: script.Inputs{"source": o.Source, "sum": o.SHA256, "config": o.Config},
		Privileged: stageScript + `
			[ -z "$sum" ] || ask sum has_sum "$source" || return
			[ -z "$config" ] || ask validation within "$limit" "$source" config validate --config "$config" || ask config cat "$config"`,
	})
	if found["sum"].Exit != 0 {
		return errors.New(o.Source + " is gone, or is not the binary of the plan")
	}
	return errors.Join(err, rejectedConfig(found, "validation", o.Config))
}
