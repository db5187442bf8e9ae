package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/internal/textfile"
)

// History is what a journal says was done.
type History struct {
	Header
	// Runs are in the order in which they began.
	Runs []Run `json:"runs"`
	// Unreadable are the numbers of the lines that are no entries, as a full disk leaves them.
	Unreadable []int `json:"unreadable,omitempty"`
}

// Run is what one apply or one backup did to one cluster.
type Run struct {
	Cluster  cluster.Name `json:"cluster"`
	Operator string       `json:"operator"`
	// Digest is empty for a backup.
	Digest Digest `json:"digest"`
	// Plays is empty if the journal's entries do not name them.
	Plays []plan.Play `json:"plays,omitempty"`
	// Reason is the operator's own, and Program is the one of --while-down.
	Reason  string        `json:"reason,omitempty"`
	Program *plan.Program `json:"program,omitempty"`
	// PlanFile and Inventories are where the apply has read those, if the journal says so.
	PlanFile    string   `json:"planFile,omitempty"`
	Inventories []string `json:"inventories,omitempty"`
	// StartedAt and FinishedAt are the times of its first and last entry.
	StartedAt  time.Time    `json:"startedAt"`
	FinishedAt time.Time    `json:"finishedAt"`
	Outcome    plan.Outcome `json:"outcome"`
	// Message says why it was refused, was stopped or has failed.
	Message string `json:"message,omitempty"`
	// File is what a backup has stored.
	File string `json:"file,omitempty"`
	// Next is the command that can mend what has stopped it, less the inventory flags.
	Next  string            `json:"next,omitempty"`
	Steps []plan.StepResult `json:"steps"`
}

// IsBackup reports whether the run is one of `muster backup`.
func (r Run) IsBackup() bool { return slices.Contains(r.Plays, backupPlay) }

type runKey struct {
	run, operator string
	digest        Digest
	cluster       cluster.Name
}

// ReadHistory reads a journal.
func ReadHistory(from io.Reader) (*History, error) {
	text, err := readText(from)
	if err != nil {
		return nil, err
	}
	history := &History{Header: header(KindHistory), Runs: []Run{}}
	open := map[runKey]int{}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		entry, whole, afterTorn := lastEntryOf(line)
		if len(bytes.TrimSpace(line)) > 0 && (!whole || afterTorn) {
			history.Unreadable = append(history.Unreadable, number)
		}
		if whole && entry.APIVersion != APIVersion {
			return nil, fmt.Errorf("line %d has version %q, and this muster reads %s; upgrade muster", number, entry.APIVersion, APIVersion)
		}
		if whole && entry.Event == backupBegun {
			for _, entry.Cluster = range entry.Clusters {
				history.add(entry, open)
			}
		} else if whole {
			history.add(entry, open)
		}
	}
	if len(history.Runs) == 0 && !isText(text) {
		return nil, errors.New("line 1 is not text; give the " + JournalName + " that muster wrote, and " + textfile.Fix)
	}
	if len(history.Runs) == 0 && len(history.Unreadable) > 0 {
		return nil, errors.New("line 1: this is not a journal of muster's; give the " + JournalName + " from its --state-dir")
	}
	slices.SortStableFunc(history.Runs, func(a, b Run) int { return a.StartedAt.Compare(b.StartedAt) })
	return history, nil
}

// add keeps in open the index of each run that has had no receipt yet.
func (h *History) add(entry journalEntry, open map[runKey]int) {
	key := runKey{entry.Run, entry.Operator, entry.Digest, entry.Cluster}
	step := entry.Result
	if begun := entry.Step; begun != nil {
		step = &plan.StepResult{ID: begun.ID, Action: begun.Action, Host: begun.Host, Outcome: plan.Unfinished, Message: begun.Reason}
	}
	i, isOpen := open[key]
	if !isOpen || step != nil && entry.Run == "" && h.Runs[i].hasPassed(step.ID) {
		i = len(h.Runs)
		open[key] = i
		h.Runs = append(h.Runs, Run{
			Cluster: entry.Cluster, Operator: entry.Operator, Digest: entry.Digest, Plays: entry.Plays,
			Reason: entry.Reason, Program: entry.Program, PlanFile: entry.PlanFile, Inventories: entry.Inventories,
			StartedAt: entry.Time, Outcome: plan.Unfinished, Steps: []plan.StepResult{},
		})
	}
	run := &h.Runs[i]
	run.FinishedAt = entry.Time
	if step != nil {
		run.Steps = append(slices.DeleteFunc(run.Steps, func(s plan.StepResult) bool { return s.ID == step.ID }), *step)
	}
	if backup := entry.Backup; backup != nil {
		run.Outcome, run.File, run.Message = backup.Outcome, backup.File, backup.Message
		delete(open, key)
	}
	if receipt := entry.Receipt; receipt != nil {
		run.Outcome = receipt.Outcome
		run.Message = receipt.Message
		run.Next = receipt.Next
		// The refusal that ended a run comes after those of its plan.
		if n := len(receipt.Refusals); n > 0 && run.Message == "" && (run.Outcome == plan.Refused || run.Outcome == plan.Stopped) {
			run.Message = receipt.Refusals[n-1].Error()
		}
		delete(open, key)
	}
}

// hasPassed tells a killed run from its resume if the entries have no run ID: a run never goes back a step.
func (r Run) hasPassed(id plan.StepID) bool {
	return slices.ContainsFunc(r.Steps, func(s plan.StepResult) bool { return s.ID > id || s.ID == id && s.Outcome != plan.Unfinished })
}
