package agent

import (
	"time"

	"muster/cluster"
	"muster/plays"
)

// Outcome is how a cluster or a step fared.
type Outcome string

// The outcomes.
const (
	// Applied: changed, and confirmed by the healthy members.
	Applied Outcome = "applied"
	// Unchanged: there was nothing to do, or it had been done already.
	Unchanged Outcome = "unchanged"
	// Skipped: the step was not needed, or was out of reach.
	Skipped Outcome = "skipped"
	// Refused: a guard, a lock or drift said no, before anything changed.
	Refused Outcome = "refused"
	// Unreachable: the cluster could not be seen, and was not changed.
	Unreachable Outcome = "unreachable"
	// Stopped: a change had begun, or its result could not be confirmed.
	Stopped Outcome = "stopped"
	// NotAttempted: the run ended first.
	NotAttempted Outcome = "not-attempted"
)

// Result is the receipt for one apply.
type Result struct {
	Header
	// Digest is the plan's.
	Digest     Digest    `json:"digest"`
	Operator   string    `json:"operator"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	// Interrupted is set if the run was told to stop.
	Interrupted bool            `json:"interrupted,omitempty"`
	Clusters    []ClusterResult `json:"clusters"`
}

// ClusterResult is the receipt for one cluster.
type ClusterResult struct {
	Name    cluster.Name `json:"name"`
	Outcome Outcome      `json:"outcome"`
	Message string       `json:"message,omitempty"`
	// MembersBefore are those of the plan; MembersAfter those last seen, if any were.
	MembersBefore []cluster.MemberID `json:"membersBefore"`
	MembersAfter  []cluster.MemberID `json:"membersAfter"`
	// ConfirmedBy are the hosts whose linearizable list is MembersAfter.
	ConfirmedBy []cluster.HostID `json:"confirmedBy"`
	Steps       []StepResult     `json:"steps"`
	// Refusals are the plan's, and the one that ended this run, if any.
	Refusals []plays.Refusal `json:"refusals,omitempty"`
	LeftToDo []string        `json:"leftToDo,omitempty"`
	// Gaps says what of the plan's gaps still cannot be seen, and which steps were out of reach.
	Gaps []string `json:"gaps,omitempty"`
}

// StepResult is the receipt for one step.
type StepResult struct {
	ID      plays.StepID   `json:"id"`
	Action  plays.Action   `json:"action"`
	Host    cluster.HostID `json:"host"`
	Outcome Outcome        `json:"outcome"`
	Message string         `json:"message"`
}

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

// untouched is a cluster's result before anything is tried.
func untouched(plan plays.ClusterPlan) ClusterResult {
	result := ClusterResult{
		Name: plan.Name, Outcome: NotAttempted, MembersBefore: plan.Identity.IDs(), MembersAfter: []cluster.MemberID{},
		ConfirmedBy: []cluster.HostID{}, Steps: []StepResult{}, Refusals: append([]plays.Refusal(nil), plan.Refusals...), Gaps: plan.Gaps,
	}
	for _, step := range plan.Steps {
		result.Steps = append(result.Steps, StepResult{ID: step.ID, Action: step.Action, Host: step.Host, Outcome: NotAttempted})
	}
	if len(plan.Steps) == 0 {
		result.Outcome, result.MembersAfter = Unchanged, result.MembersBefore
		if len(plan.Refusals) > 0 {
			result.Outcome = Refused
		}
	}
	return result
}
