package kube

import (
	"context"
	_ "embed"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	change.Register(uncordon)
	change.Register(drain)
}

//go:embed drain.sh
var drainScript string

// cordonMark is the annotation on a node that muster has cordoned. muster uncordons no other node.
const cordonMark = "muster/cordoned"

func drain(ctx context.Context, h *change.Host, o op.Drain) (op.Result, error) {
	args := o.Args()
	if err := script.CheckWords(args); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	return changeNode(ctx, h, o.Node, time.Duration(o.Seconds)*time.Second+Limit, "drain", script.Commands{
		"run_get":   getNode(o.Kubectl, o.Node, "{.metadata.name}:{.spec.unschedulable}"),
		"run_mark":  o.Kubectl.Argv("annotate", "node", o.Node, "--overwrite", cordonMark+"=true"),
		"run_drain": o.Kubectl.Argv(args...),
	})
}

func uncordon(ctx context.Context, h *change.Host, o op.Uncordon) (op.Result, error) {
	return changeNode(ctx, h, o.Node, Limit, "uncordon", script.Commands{
		"run_get":      getNode(o.Kubectl, o.Node, "{.metadata.annotations."+cordonMark+"}"),
		"run_uncordon": o.Argv(),
	})
}

func getNode(kubectl op.Kubectl, node, template string) op.Argv {
	return kubectl.Argv("get", "node", node, "--ignore-not-found", "-o", "jsonpath="+template)
}

func changeNode(
	ctx context.Context, h *change.Host, node string, limit time.Duration, function string, commands script.Commands,
) (op.Result, error) {
	if err := CheckName("Node", node); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	found, err := h.Call(ctx, limit, function, script.Job{Commands: commands, Privileged: drainScript})
	if err == nil && found.Fact(function) == "" {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	return op.Result{}, err
}
