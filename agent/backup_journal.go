package agent

import (
	"crypto/rand"

	"muster/cluster"
	"muster/internal/plan"
)

// backupPlay stands for `muster backup` among the plays of a journal.
const backupPlay plan.Play = "backup"

// A backupEnd is the part of a cluster's receipt that the journal keeps. The rest is in the backup's record.
type backupEnd struct {
	Outcome plan.Outcome `json:"outcome"`
	File    string       `json:"file,omitempty"`
	Message string       `json:"message,omitempty"`
}

// beginBackupJournal names the clusters first, so that a run which is killed shows as unfinished.
// A journal that cannot be opened is no reason to go without a backup.
func (a *Agent) beginBackupJournal(stateDir string, names []cluster.Name) *journal {
	j := &journal{log: a.log, common: journalEntry{Run: rand.Text(), Plays: []plan.Play{backupPlay}, Operator: operator()}}
	if err := j.open(stateDir); err != nil {
		a.log.Warn("this backup will not be in the history", "error", err)
	}
	entry := j.common
	entry.Event, entry.Clusters = backupBegun, names
	j.write(entry)
	return j
}

func (j *journal) backupEnded(c ClusterBackup) {
	entry := clusterJournal{j, c.Name}.entry(backupEnded)
	entry.Backup = &backupEnd{Outcome: plan.BackedUp, File: c.File, Message: c.Error}
	if c.Record == nil {
		entry.Backup.Outcome, entry.Backup.File = plan.Failed, c.Unproven
	}
	j.write(entry)
}
