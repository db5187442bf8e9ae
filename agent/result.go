package agent

import (
	"cmp"
	"time"

	"muster/internal/plan"
)

// Result is the receipt for one apply.
type Result struct {
	Header
	// Digest is the plan's.
	Digest     Digest    `json:"digest"`
	Operator   string    `json:"operator"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	// Reason is the operator's own, and Program is the one of --while-down.
	Reason  string        `json:"reason,omitempty"`
	Program *plan.Program `json:"program,omitempty"`
	// DryRun is set if nothing was locked or changed.
	DryRun bool `json:"dryRun,omitempty"`
	// Left counts the clusters that are neither applied nor unchanged. It is 0 in a dry run.
	Left int `json:"left,omitempty"`
	// Interrupted is set if the run was told to stop.
	Interrupted bool                 `json:"interrupted,omitempty"`
	Clusters    []plan.ClusterResult `json:"clusters"`
}

// Count is the number of clusters with that outcome.
func (r *Result) Count(outcome plan.Outcome) int {
	n := 0
	for _, c := range r.Clusters {
		if c.Outcome == outcome {
			n++
		}
	}
	return n
}

// addReason keeps the reason that was approved with the plan.
func (r *Result) addReason(reason string) {
	if r.Reason != "" && reason != "" && reason != r.Reason {
		reason = r.Reason + "; " + reason
	}
	r.Reason = cmp.Or(reason, r.Reason)
}
