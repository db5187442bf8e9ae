package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(callAPI) }

// Limit bounds a change that calls the API server.
const Limit = 20 * time.Second

// CheckName rejects a name that Kubernetes would. Names become part of API paths
// and file names, where an empty one would address the whole collection.
func CheckName(kind, name string) error {
	if len(content.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q is not a valid %s name", name, kind)
	}
	return nil
}

// NotFound reports whether kubectl failed because there is no such resource.
func NotFound(a script.Answer) bool {
	return a.Exit == 1 && bytes.Contains(a.Stderr, []byte("Error from server (NotFound)"))
}

// rejection is an answer by which the API server says that it changed nothing.
var rejection = regexp.MustCompile(`Error from server \((Conflict|Forbidden|Invalid|BadRequest)\)`)

// outcome is [change.Outcome] for a call of kubectl.
func outcome(found script.Answers, name string) error {
	answer := found[name]
	if answer.Exit == 1 && rejection.Match(answer.Stderr) {
		return change.Declined(errors.New(answer.Complaint()))
	}
	return change.Outcome(found, name)
}

func callAPI(ctx context.Context, h *change.Host, o op.CallAPI) (op.Result, error) {
	if err := script.CheckWords(o.Args); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	found, err := h.Run(ctx, Limit, script.Job{
		Commands:   script.Commands{"run_kubectl": o.Argv()},
		Privileged: "ask kubectl run_kubectl",
	})
	if err != nil {
		return op.Result{}, err
	}
	return op.Result{}, outcome(found, "kubectl")
}
