package agent

import (
	"time"

	"muster/agent/internal/executor"
)

// Outcome is how a cluster or a step fared. It is a string; see [executor.Outcome].
type Outcome = executor.Outcome

// The outcomes.
const (
	// Applied: changed, and confirmed by the healthy members.
	Applied Outcome = executor.Applied
	// Unchanged: there was nothing to do, or it had been done already.
	Unchanged Outcome = executor.Unchanged
	// Skipped: the step was not needed, or was out of reach.
	Skipped Outcome = executor.Skipped
	// Refused: a guard, a lock or drift said no, before anything changed.
	Refused Outcome = executor.Refused
	// Unreachable: the cluster could not be seen, and was not changed.
	Unreachable Outcome = executor.Unreachable
	// Stopped: a change had begun, or its result could not be confirmed.
	Stopped Outcome = executor.Stopped
	// NotAttempted: the run ended first.
	NotAttempted Outcome = executor.NotAttempted
	// WouldApply: in a dry run only; every guard lets it through.
	WouldApply Outcome = executor.WouldApply
	// Unfinished: in a history only; the journal has no end for it, so it was killed or still runs.
	Unfinished Outcome = executor.Unfinished
)

// Result is the receipt for one apply.
type Result struct {
	Header
	// Digest is the plan's.
	Digest     Digest    `json:"digest"`
	Operator   string    `json:"operator"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	// DryRun is set if nothing was locked or changed.
	DryRun bool `json:"dryRun,omitempty"`
	// Interrupted is set if the run was told to stop.
	Interrupted bool            `json:"interrupted,omitempty"`
	Clusters    []ClusterResult `json:"clusters"`
}

// ClusterResult is the receipt for one cluster. For its fields, see [executor.ClusterResult].
type ClusterResult = executor.ClusterResult

// StepResult is the receipt for one step. For its fields, see [executor.StepResult].
type StepResult = executor.StepResult

// Count is the number of clusters with that outcome.
func (r *Result) Count(outcome Outcome) int {
	n := 0
	for _, c := range r.Clusters {
		if c.Outcome == outcome {
			n++
		}
	}
	return n
}
