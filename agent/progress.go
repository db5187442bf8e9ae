package agent

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

// progress is what the journal says of earlier applies of one plan. It only spares clusters a visit.
// Without it, an apply reads each of them, and finds their steps done.
type progress struct {
	// finished has the last receipt of each cluster, if that left nothing to do.
	finished map[cluster.Name]journalEntry
	// begun are the clusters in which a step was begun, and that were not finished since.
	begun map[cluster.Name]bool
}

// readProgress goes by the time of the plan too, since a fault that comes back gives a plan with the same digest.
func readProgress(stateDir string, p *Plan) progress {
	earlier := progress{finished: map[cluster.Name]journalEntry{}, begun: map[cluster.Name]bool{}}
	if stateDir == "" {
		return earlier
	}
	file, err := os.Open(filepath.Join(stateDir, JournalName))
	if err != nil {
		return earlier
	}
	defer file.Close()
	for lines := bufio.NewReader(file); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		if !bytes.Contains(line, []byte(p.Digest)) {
			continue
		}
		if entry, whole, _ := lastEntryOf(line); whole && entry.Digest == p.Digest && entry.PlanMade.Equal(p.CreatedAt) {
			earlier.note(entry)
		}
	}
	return earlier
}

func (p progress) note(entry journalEntry) {
	switch receipt := entry.Receipt; {
	case entry.Event == stepBegun:
		p.begun[entry.Cluster] = true
		delete(p.finished, entry.Cluster)
	case receipt != nil && !receipt.IsLeft() && !receipt.Incomplete():
		p.finished[entry.Cluster] = entry
		delete(p.begun, entry.Cluster)
	case receipt != nil:
		delete(p.finished, entry.Cluster)
	}
}

// passOver takes the finished clusters out of the queue, and writes their receipts.
// Once all are finished, whoever applies the plan again wants them checked, and none is passed over.
func (p progress) passOver(result *Result, queue []int) []int {
	isFinished := func(i int) bool { return p.finished[result.Clusters[i].Name].Receipt != nil }
	left := slices.DeleteFunc(slices.Clone(queue), isFinished)
	if len(left) == 0 {
		return queue
	}
	for _, i := range queue {
		if c := &result.Clusters[i]; isFinished(i) {
			entry := p.finished[c.Name]
			c.Outcome, c.FinishedEarlier = plan.Unchanged, entry.Time
			c.MembersAfter, c.Gaps = entry.Receipt.MembersAfter, entry.Receipt.Gaps
			for k := range c.Steps {
				c.Steps[k].Outcome, c.Steps[k].Message = plan.Unchanged, "an apply finished it at "+entry.Time.Format(time.RFC3339)
			}
		}
	}
	return left
}
