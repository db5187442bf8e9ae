package kube

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	change.Register(uncordon)
	change.Register(cordon)
	change.Register(drain)
}

//go:embed drain.sh
var drainScript string

func commandsToDrain(kubectl op.Kubectl, node string, drain op.Argv) script.Commands {
	return script.Commands{
		"run_get":   getNode(kubectl, node, "{.metadata.name}:{.spec.unschedulable}"),
		"run_mark":  kubectl.Argv("annotate", "node", node, "--overwrite", op.CordonMark+"=true"),
		"run_drain": drain,
	}
}

// cordon is a drain that moves no pod.
func cordon(ctx context.Context, h *change.Host, o op.Cordon) (op.Result, error) {
	return changeNode(ctx, h, o.Node, Limit, "drain", script.Job{Commands: commandsToDrain(o.Kubectl, o.Node, o.Argv())})
}

func drain(ctx context.Context, h *change.Host, o op.Drain) (op.Result, error) {
	args := o.Args()
	if err := script.CheckWords(args); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	limit := time.Duration(o.Seconds)*time.Second + Limit
	commands := commandsToDrain(o.Kubectl, o.Node, o.Kubectl.Argv(args...))
	if !o.KeepsData {
		return changeNode(ctx, h, o.Node, limit, "drain", script.Job{Commands: commands})
	}
	commands["run_pods"] = o.Kubectl.Argv("get", "pods", "-A", "--field-selector=spec.nodeName="+o.Node, "-o",
		"go-template="+podsWithDataOnDisk)
	commands["run_budgets"] = o.Kubectl.Argv(o.BudgetArgs()...)
	commands["run_list_budgets"] = o.Kubectl.Argv("get", "poddisruptionbudgets", "-A", "-o", "go-template="+budgetsWithSelectors)
	return changeNode(ctx, h, o.Node, 2*limit, "drain_around_data", script.Job{Commands: commands, Inputs: script.Inputs{
		"label": op.StaysLabel, "kubectl_before": strings.Join(o.Kubectl.Before, "\n"), "kubectl_after": strings.Join(o.Kubectl.After, "\n"),
	}})
}

// podsWithDataOnDisk prints NAMESPACE/NAME for each pod that would lose data by an eviction, and not by a reboot.
const podsWithDataOnDisk = `{{range .items}}` + podIfDataOnDisk + `{{end}}`

// An emptyDir without settings is an empty map, which a template takes for false. So this goes by the keys.
const podIfDataOnDisk = `{{$data := false}}{{range .spec.volumes}}{{range $kind, $volume := .}}` +
	`{{if eq $kind "emptyDir"}}{{if not $volume.medium}}{{$data = true}}{{end}}{{end}}{{end}}{{end}}` +
	`{{range .metadata.ownerReferences}}{{if eq .kind "DaemonSet" "Node"}}{{$data = false}}{{end}}{{end}}` +
	`{{if $data}}{{.metadata.namespace}}/{{.metadata.name}}{{"\n"}}{{end}}`

// budgetsWithSelectors prints "NAMESPACE/NAME ALLOWED SELECTOR", with a comma before each term of the selector.
// An empty selector takes every pod of the namespace and a missing one takes none, so this goes by the keys too.
const budgetsWithSelectors = `{{range $b := .items}}{{range $key, $s := .spec}}{{if eq $key "selector"}}` +
	`{{$b.metadata.namespace}}/{{$b.metadata.name}} {{$b.status.disruptionsAllowed}} {{range $k, $v := $s.matchLabels}},{{$k}}={{$v}}{{end}}` +
	`{{range $s.matchExpressions}},{{if eq .operator "DoesNotExist"}}!{{end}}{{.key}}` +
	`{{if .values}} {{if eq .operator "NotIn"}}not{{end}}in (` +
	`{{range $i, $v := .values}}{{if $i}},{{end}}{{$v}}{{end}}){{end}}{{end}}{{"\n"}}{{end}}{{end}}{{end}}`

func uncordon(ctx context.Context, h *change.Host, o op.Uncordon) (op.Result, error) {
	return changeNode(ctx, h, o.Node, Limit, "uncordon", script.Job{Commands: script.Commands{
		"run_get":      getNode(o.Kubectl, o.Node, "{.metadata.annotations."+op.CordonMark+"}"),
		"run_uncordon": o.Argv(),
	}})
}

func getNode(kubectl op.Kubectl, node, template string) op.Argv {
	return kubectl.Argv("get", "node", node, "--ignore-not-found", "-o", "jsonpath="+template)
}

func changeNode(
	ctx context.Context, h *change.Host, node string, limit time.Duration, function string, job script.Job,
) (op.Result, error) {
	if err := CheckName("Node", node); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	job.Privileged = drainScript
	found, err := h.Call(ctx, limit, function, job)
	if err == nil && found.Fact(function) == "" {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	return op.Result{}, err
}
