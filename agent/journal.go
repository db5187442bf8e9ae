package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"muster/cluster"
	"muster/internal/plan"
)

// JournalName is the journal's file in [ApplyOptions.StateDir].
const JournalName = "journal.jsonl"

type event string

const (
	// stepBegun is on disk before the step's command is sent.
	stepBegun event = "step-begun"
	stepEnded event = "step-ended"
	receipt   event = "receipt"
	// backupBegun has all the Clusters of a run, and backupEnded is for one.
	backupBegun event = "backup-begun"
	backupEnded event = "backup-ended"
)

type journalEntry struct {
	Header
	Time     time.Time    `json:"time"`
	Event    event        `json:"event"`
	Digest   Digest       `json:"digest"`
	Operator string       `json:"operator"`
	Cluster  cluster.Name `json:"cluster"`
	// PlanMade tells two plans with the same digest apart. A stored entry may lack it.
	PlanMade time.Time `json:"planMade,omitzero"`
	// Run tells two applies of one plan apart. A stored entry may lack it, and Plays too.
	Run     string        `json:"run,omitempty"`
	Plays   []plan.Play   `json:"plays,omitempty"`
	Reason  string        `json:"reason,omitempty"`
	Program *plan.Program `json:"program,omitempty"`
	// PlanFile and Inventories are absolute paths. A stored entry may lack them.
	PlanFile    string   `json:"planFile,omitempty"`
	Inventories []string `json:"inventories,omitempty"`

	Step    *plan.Step          `json:"step,omitempty"`
	Result  *plan.StepResult    `json:"result,omitempty"`
	Receipt *plan.ClusterResult `json:"receipt,omitempty"`

	Clusters []cluster.Name `json:"clusters,omitempty"`
	Backup   *backupEnd     `json:"backup,omitempty"`
}

// lastEntryOf reads the entry that ends a line. One that was cut short has no line end, so the next follows it on the same line.
func lastEntryOf(line []byte) (entry journalEntry, whole, afterTorn bool) {
	start := max(0, bytes.LastIndex(line, []byte(`{"apiVersion"`)))
	whole = json.Unmarshal(line[start:], &entry) == nil && entry.Kind == KindJournalEntry
	return entry, whole, start > 0
}

// describe names the run for people who have no journal.
func (e journalEntry) describe() string {
	text := fmt.Sprintf("muster %s (plan %.19s, by %s", joined(e.Plays), e.Digest, e.Operator)
	if e.Program != nil {
		text += ", with " + e.Program.Name
	}
	if e.Reason != "" {
		text += ", for " + cluster.Printable(e.Reason)
	}
	return text + ")"
}

// A journal is a record for people. An apply finds its place in a cluster by observing, so it can resume on a machine that has none.
type journal struct {
	log hclog.Logger
	// common has the fields that are the same in every entry of a run.
	common journalEntry

	mu sync.Mutex
	// file is nil if no journal is kept.
	file *os.File
}

func (j *journal) open(dir string) (err error) {
	if dir == "" {
		return nil
	}
	err = os.MkdirAll(dir, 0o700)
	if err == nil {
		j.file, err = os.OpenFile(filepath.Join(dir, JournalName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot open the journal: %w; choose another --state-dir", err)
	}
	return nil
}

func (j *journal) close() {
	if j.file != nil {
		_ = j.file.Close()
	}
}

// write only warns on failure: a full disk here is no reason to leave a
// cluster half repaired.
func (j *journal) write(entry journalEntry) {
	if j.file == nil {
		return
	}
	entry.Header = header(KindJournalEntry)
	entry.Time = now()
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := errors.Join(json.NewEncoder(j.file).Encode(entry), j.file.Sync()); err != nil {
		j.log.Warn("cannot write the journal", "error", err)
	}
}

// A clusterJournal records the steps of one cluster, for the executor.
type clusterJournal struct {
	journal *journal
	name    cluster.Name
}

func (j clusterJournal) entry(what event) journalEntry {
	entry := j.journal.common
	entry.Event = what
	entry.Cluster = j.name
	return entry
}

func (j clusterJournal) StepBegun(step plan.Step) {
	entry := j.entry(stepBegun)
	entry.Step = &step
	j.journal.write(entry)
}

func (j clusterJournal) StepEnded(result plan.StepResult) {
	entry := j.entry(stepEnded)
	entry.Result = &result
	j.journal.write(entry)
}

func (j clusterJournal) Receipt(result *plan.ClusterResult) {
	entry := j.entry(receipt)
	entry.Receipt = result
	j.journal.write(entry)
}
