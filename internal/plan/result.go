package plan

import (
	"errors"
	"slices"
	"time"

	"muster/cluster"
)

// ErrUnseen is wrapped by an error that might not have occurred if every selected cluster had been read.
var ErrUnseen = errors.New("part of the selection could not be seen")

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
	// WouldApply: in a dry run only; every guard lets it through.
	WouldApply Outcome = "would-apply"
	// Unfinished: in a history only; the journal has no end for it, so it was killed or still runs.
	Unfinished Outcome = "unfinished"
	// BackedUp and Failed: in a history only; how a backup has ended.
	BackedUp Outcome = "backed-up"
	Failed   Outcome = "failed"
)

// ClusterResult is the receipt for one cluster.
type ClusterResult struct {
	Name    cluster.Name `json:"name"`
	Outcome Outcome      `json:"outcome"`
	Message string       `json:"message,omitempty"`
	// Hosts are the plan's, for their names.
	Hosts []PlannedHost `json:"hosts,omitempty"`
	// FinishedEarlier is when an earlier apply finished the cluster, if this one has therefore not contacted it.
	FinishedEarlier time.Time `json:"finishedEarlier,omitzero"`
	// MembersBefore are those of the plan; MembersAfter those last seen, if any were.
	MembersBefore []cluster.MemberID `json:"membersBefore"`
	MembersAfter  []cluster.MemberID `json:"membersAfter"`
	// ConfirmedBy are the hosts whose linearizable list is MembersAfter.
	ConfirmedBy []cluster.HostID `json:"confirmedBy"`
	Steps       []StepResult     `json:"steps"`
	// Refusals are the plan's, and the one that ended this run, if any.
	Refusals []Refusal `json:"refusals,omitempty"`
	LeftToDo []string  `json:"leftToDo,omitempty"`
	// Next is the muster command that can mend what has stopped the run, less the inventory flags.
	Next string `json:"next,omitempty"`
	// Gaps says what of the plan's gaps still cannot be seen, and which steps were out of reach.
	Gaps []string `json:"gaps,omitempty"`
	// GapsIgnored is the plan's, for as long as it accounts for every gap.
	GapsIgnored string `json:"gapsIgnored,omitempty"`
}

// Incomplete reports whether something was not seen that no ignore rule accepts.
func (r ClusterResult) Incomplete() bool { return len(r.Gaps) > 0 && r.GapsIgnored == "" }

// IsLeft reports whether the plan's work in the cluster is still to be done.
func (r ClusterResult) IsLeft() bool { return r.Outcome != Applied && r.Outcome != Unchanged }

// StepResult is the receipt for one step.
type StepResult struct {
	ID      StepID         `json:"id"`
	Action  Action         `json:"action"`
	Host    cluster.HostID `json:"host"`
	Outcome Outcome        `json:"outcome"`
	Message string         `json:"message"`
}

// Untouched returns a cluster's result before any step is tried.
func Untouched(p ClusterPlan) ClusterResult {
	result := ClusterResult{
		Name:          p.Name,
		Outcome:       NotAttempted,
		Hosts:         p.Hosts,
		MembersBefore: p.Identity.IDs(),
		MembersAfter:  []cluster.MemberID{},
		ConfirmedBy:   []cluster.HostID{},
		Steps:         []StepResult{},
		Refusals:      slices.Clone(p.Refusals),
		Gaps:          p.Gaps,
		GapsIgnored:   p.GapsIgnored,
	}
	for _, step := range p.Steps {
		result.Steps = append(result.Steps, StepResult{ID: step.ID, Action: step.Action, Host: step.Host, Outcome: NotAttempted})
	}
	if len(p.Steps) == 0 {
		result.Outcome = Unchanged
		result.MembersAfter = result.MembersBefore
		if len(p.Refusals) > 0 {
			result.Outcome = Refused
		} else if p.Unreachable {
			result.Outcome = Unreachable
		}
	}
	return result
}
