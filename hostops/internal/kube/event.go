package kube

import (
	"context"
	"encoding/json"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(recordEvent) }

// eventLimit is short, since the run is over and the API may be what has failed.
const eventLimit = 10 * time.Second

type event struct {
	APIVersion     string            `json:"apiVersion"`
	Kind           string            `json:"kind"`
	Metadata       map[string]string `json:"metadata"`
	InvolvedObject map[string]string `json:"involvedObject"`
	Source         map[string]string `json:"source"`
	Type           string            `json:"type"`
	Reason         string            `json:"reason"`
	Message        string            `json:"message"`
	Count          int               `json:"count"`
	FirstTimestamp time.Time         `json:"firstTimestamp"`
	LastTimestamp  time.Time         `json:"lastTimestamp"`
}

func recordEvent(ctx context.Context, h *change.Host, o op.RecordEvent) (op.Result, error) {
	now := time.Now().UTC().Truncate(time.Second)
	e := event{
		APIVersion: "v1", Kind: "Event", Type: "Normal", Reason: o.Reason, Message: o.Message,
		Metadata:       map[string]string{"generateName": "muster-"},
		InvolvedObject: map[string]string{"apiVersion": "v1", "kind": "Namespace", "name": "kube-system"},
		Source:         map[string]string{"component": "muster"},
		Count:          1, FirstTimestamp: now, LastTimestamp: now,
	}
	if o.Warning {
		e.Type = "Warning"
	}
	body, err := json.Marshal(e)
	if err == nil {
		_, err = h.Call(ctx, eventLimit, "run_create", script.Job{
			Inputs: script.Inputs{"input": string(body)}, Commands: script.Commands{"run_create": o.Argv()},
		})
	}
	return op.Result{Change: op.Harmless}, err
}
