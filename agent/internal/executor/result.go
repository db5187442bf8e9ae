package executor

import (
	"slices"

	"muster/cluster"
	"muster/plays"
)

// Outcome is how a cluster or a step fared.
type Outcome string

// The outcomes, which package agent documents.
const (
	Applied      Outcome = "applied"
	Unchanged    Outcome = "unchanged"
	Skipped      Outcome = "skipped"
	Refused      Outcome = "refused"
	Unreachable  Outcome = "unreachable"
	Stopped      Outcome = "stopped"
	NotAttempted Outcome = "not-attempted"
	WouldApply   Outcome = "would-apply"
	Unfinished   Outcome = "unfinished"
)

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

// Untouched is a cluster's result before anything is tried.
func Untouched(plan plays.ClusterPlan) ClusterResult {
	result := ClusterResult{
		Name:          plan.Name,
		Outcome:       NotAttempted,
		MembersBefore: plan.Identity.IDs(),
		MembersAfter:  []cluster.MemberID{},
		ConfirmedBy:   []cluster.HostID{},
		Steps:         []StepResult{},
		Refusals:      slices.Clone(plan.Refusals),
		Gaps:          plan.Gaps,
	}
	for _, step := range plan.Steps {
		result.Steps = append(result.Steps, StepResult{ID: step.ID, Action: step.Action, Host: step.Host, Outcome: NotAttempted})
	}
	if len(plan.Steps) == 0 {
		result.Outcome = Unchanged
		result.MembersAfter = result.MembersBefore
		if len(plan.Refusals) > 0 {
			result.Outcome = Refused
		}
	}
	return result
}
