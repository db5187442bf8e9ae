package kubeadm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

func init() { change.Register(manage) }

// managementLimit leaves a person time to sign on in a browser.
const managementLimit = 2 * time.Minute

// Kubectl is the command that reaches a management cluster, up to the verb.
func Kubectl(m inventory.Management) op.Argv {
	words := op.Argv{"kubectl"}
	if m.Kubeconfig != "" {
		words = append(words, "--kubeconfig="+m.Kubeconfig)
	}
	if m.Context != "" {
		words = append(words, "--context="+m.Context)
	}
	return append(words, "--namespace="+m.Namespace)
}

func manage(ctx context.Context, h *change.Host, o op.Manage) (op.Result, error) {
	// This runs on the operator's machine, so an observation must not be able to choose the program.
	if len(o.Kubectl) == 0 || o.Kubectl[0] != "kubectl" {
		err := fmt.Errorf("refusing to run %q on this machine: only kubectl may run here", o.Kubectl)
		return op.Result{Change: op.Harmless}, err
	}
	if err := h.Lock.Take(ctx); err != nil {
		return op.Result{}, err
	}
	_, err := runKubectl(ctx, h.Session.Dialer, o)
	return op.Result{}, err
}

// runKubectl runs the operator's own kubectl, so that its login plugins work.
func runKubectl(ctx context.Context, dialer *script.Dialer, o op.Manage) ([]byte, error) {
	dialer.Prompting.Lock()
	defer dialer.Prompting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, managementLimit)
	defer cancel()
	argv := slices.Insert(o.Argv(), len(o.Kubectl), "--request-timeout="+dialer.Timeout.String())
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "kubectl", argv[1:]...)
	command.Stderr = &stderr
	command.WaitDelay = time.Second
	out, err := command.Output()
	if err != nil {
		return out, errors.New(cmp.Or(script.LastLine(stderr.Bytes()), script.Printable(err.Error())))
	}
	return out, nil
}
