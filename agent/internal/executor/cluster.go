// Package executor carries out one cluster's plan, step by step.
//
// It locks the cluster, and then does the same for every step: it asks plays
// for a decision on fresh facts, has the [Cluster] do the operation that comes
// with that decision, and observes until plays confirms the effect. It knows no
// action and no distribution, so a new one of either changes nothing here.
package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

// Cluster is all that the executor sees of the outside. Its methods are called
// one at a time.
type Cluster interface {
	// Observe reads the hosts. A host that fails is part of the observation.
	Observe(context.Context, op.Needs) (cluster.Observation, AskedAt)
	// Lock locks every host that the latest observation reached. The context that
	// it returns ends when the lock is lost, with the reason as its cause, and does
	// not end with the one that it is given.
	Lock(context.Context, LockPolicy) (held context.Context, release func(), err error)
	// Do carries out an operation on a host that is locked.
	Do(context.Context, cluster.HostID, op.Op) (op.Result, error)
}

// AskedAt says when each host was asked for the facts in an observation. It is
// kept by host because the next step may rely on other hosts than this one did.
type AskedAt map[cluster.HostID]time.Time

// LockPolicy says which locks add up to a lock on the cluster: Quorum of Voters.
type LockPolicy struct {
	Voters []cluster.HostID
	Quorum int
	// Others are locked too, though they may have no control plane.
	Others []cluster.HostID
}

// ErrInterrupted ends a run between two steps.
var ErrInterrupted = errors.New("interrupted")

// LockedOut is the refusal for a host whose lock is someone else's.
func LockedOut(host cluster.HostID, held error) *plan.Refusal {
	return &plan.Refusal{
		Code:    plan.RefusedLocked,
		Message: fmt.Sprintf("on %s, %v", host, held),
		Remedy:  "wait until that run has ended, then apply again",
	}
}
