package executor

import (
	"context"
	"time"

	"muster/internal/op"
)

// Limits says how long a run waits for what.
type Limits struct {
	// These are the lengths of the limits that [op.Limit] names.
	Election, Rollout, Startup, Provisioning time.Duration
	// Poll is the pause between two observations.
	Poll time.Duration
	// MaxAge is how old the facts that a step relies on may be when it is begun.
	MaxAge time.Duration
	// Stuck is how long a new member may go without advancing.
	Stuck time.Duration
}

func (l Limits) of(limit op.Limit) time.Duration {
	switch limit {
	case op.Rollout:
		return l.Rollout
	case op.Startup:
		return l.Startup
	case op.Provisioning:
		return l.Provisioning
	default:
		return l.Election
	}
}

// Sleep pauses for d, or until ctx ends. It returns the cause if ctx has ended.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
