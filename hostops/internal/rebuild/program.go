package rebuild

import (
	"context"
	_ "embed"

	"muster/hostops/internal/change"
	"muster/hostops/internal/delivery"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(copyEtcd) }

//go:embed program.sh
var programScript string

func copyEtcd(ctx context.Context, h *change.Host, o op.CopyEtcd) (op.Result, error) {
	found, err := h.Call(ctx, delivery.DiskLimit, "copy_etcd", script.Job{
		Inputs:     script.Inputs{"etcd_pid": op.PIDOf(o.Process), "image": o.Image, "program": o.Program, "etcd_copy": op.EtcdCopy},
		Privileged: programScript,
	})
	return op.Result{Change: op.Harmless, Detail: found.Fact("copy_etcd")}, op.Blocked(err)
}
