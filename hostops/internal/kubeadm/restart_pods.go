package kubeadm

import (
	"context"
	_ "embed"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

//go:embed restart_pods.sh
var restartPodsScript string

func init() {
	change.Register(func(ctx context.Context, h *change.Host, o op.RestartPods) (op.Result, error) {
		return signalPods(ctx, h, "restart_pods", change.FileLimit, o)
	})
	change.Register(func(ctx context.Context, h *change.Host, o op.EndPods) (op.Result, error) {
		return signalPods(ctx, h, "end_pods", time.Minute, op.RestartPods(o))
	})
}

func signalPods(ctx context.Context, h *change.Host, function string, limit time.Duration, o op.RestartPods) (op.Result, error) {
	_, err := h.Call(ctx, limit, function, script.Job{
		Inputs:     script.Inputs{"etcd_dir": o.EtcdDir, "ca_file": o.EtcdCA},
		Privileged: probe.ProcessesScript + podsScript + restartPodsScript,
	})
	return op.Result{}, err
}
