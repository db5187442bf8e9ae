package kubeadm

import (
	"context"
	_ "embed"

	"muster/hostops/internal/change"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

//go:embed restart_pods.sh
var restartPodsScript string

func init() { change.Register(restartPods) }

func restartPods(ctx context.Context, h *change.Host, o op.RestartPods) (op.Result, error) {
	_, err := h.Call(ctx, change.FileLimit, "restart_pods", script.Job{
		Inputs:     script.Inputs{"etcd_dir": o.EtcdDir, "ca_file": o.EtcdCA},
		Privileged: probe.ProcessesScript + restartPodsScript,
	})
	return op.Result{}, err
}
