package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(checkPods) }

// checkPods leaves out the pods that have ended or are being deleted, since their data goes in any case.
func checkPods(ctx context.Context, h *change.Host, o op.CheckPods) (op.Result, error) {
	harmless := op.Result{Change: op.Harmless}
	if err := CheckName("Node", o.Node); err != nil {
		return harmless, err
	}
	found, err := h.Call(ctx, Limit, "run_pods", script.Job{Commands: script.Commands{"run_pods": o.Kubectl.Argv("get", "pods", "-A",
		"--field-selector=status.phase!=Succeeded,status.phase!=Failed,spec.nodeName="+o.Node, "-o",
		"go-template={{range .items}}{{if not .metadata.deletionTimestamp}}"+podIfDataOnDisk+"{{end}}{{end}}")}})
	// The emptyDir of k0s's own metrics server has only a certificate that it makes at each start.
	pods := slices.DeleteFunc(strings.Fields(string(found["run_pods"].Stdout)), func(pod string) bool {
		return strings.HasPrefix(pod, "kube-system/metrics-server-")
	})
	if err == nil && len(pods) > 0 {
		err = fmt.Errorf("the Node %s goes, and with it the emptyDir data of %s. Move or delete these pods, or plan with --allow-data-loss",
			o.Node, script.Printable(strings.Join(pods, ", ")))
	}
	return harmless, op.Blocked(err)
}
