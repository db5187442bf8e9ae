package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(deleteResource) }

type deleteOptions struct {
	APIVersion    string `json:"apiVersion"`
	Kind          string `json:"kind"`
	Preconditions struct {
		UID             string `json:"uid,omitempty"`
		ResourceVersion string `json:"resourceVersion,omitempty"`
	} `json:"preconditions"`
}

// deleteScript discards what kubectl prints, because the resource may be a Secret.
const deleteScript = `quietly() { "$@" >/dev/null; }
ask get quietly run_get && ask delete quietly run_delete`

func deleteResource(ctx context.Context, h *change.Host, o op.Delete) (op.Result, error) {
	r := o.Resource
	if CheckName(string(r.Kind), r.Name) != nil || r.Kind.Path("") == "" {
		err := fmt.Errorf("refusing to delete %s %q: that names no single resource", r.Kind, r.Name)
		return op.Result{Change: op.Harmless}, err
	}
	options := deleteOptions{APIVersion: "v1", Kind: "DeleteOptions"}
	options.Preconditions.UID = string(r.UID)
	options.Preconditions.ResourceVersion = o.Version
	body, err := json.Marshal(options)
	if err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	found, err := h.Run(ctx, Limit, script.Job{
		Inputs: script.Inputs{"input": string(body)},
		Commands: script.Commands{
			"run_get":    o.Kubectl.Argv("get", "--raw", r.Kind.Path(r.Name)),
			"run_delete": o.Argv("-f", "-"),
		},
		Privileged: deleteScript,
	})
	switch {
	case err != nil:
		return op.Result{}, err
	case NotFound(found["get"]) || NotFound(found["delete"]):
		return op.Result{Change: op.AlreadyDone}, nil
	case found["get"].Exit != 0:
		// The read failed, so the deletion was never sent.
		return op.Result{}, change.Declined(errors.New(found["get"].Complaint()))
	}
	return op.Result{}, outcome(found, "delete")
}
