package kube

import (
	"context"
	_ "embed"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(markNode) }

//go:embed mark_node.sh
var markNodeScript string

func markNode(ctx context.Context, h *change.Host, o op.MarkNode) (op.Result, error) {
	if err := CheckName("Node", o.Node); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	found, err := h.Call(ctx, Limit, "mark_control_plane", script.Job{
		Privileged: markNodeScript,
		Inputs: script.Inputs{
			"node": o.Node, "role": op.ControlPlaneRole, "input": `{"apiVersion":"v1","kind":"Node","metadata":{"name":"` + o.Node + `"}}`,
		},
		Commands: script.Commands{
			"run_list": o.Kubectl.Argv("get", "nodes", "-l", op.ControlPlaneRole, "-o",
				"jsonpath={.items[*].metadata.name} : {.items[*].spec.taints[*].key}"),
			"run_create":  o.Kubectl.Argv("create", "--raw", "/api/v1/nodes", "-f", "-"),
			"run_taint":   o.Kubectl.Argv("taint", "--overwrite", "node", o.Node, op.ControlPlaneRole+":NoSchedule"),
			"run_exclude": o.Kubectl.Argv("label", "--overwrite", "node", o.Node, op.NotBalancedLabel+"="),
			"run_label":   o.Argv(),
		},
	})
	if err == nil && found.Fact("mark_control_plane") == "" {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	return op.Result{}, err
}
