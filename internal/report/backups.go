package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"muster/agent"
)

// Backups writes the receipt of `muster backup`.
func Backups(w io.Writer, backups *agent.Backups, format Format) error {
	if format == JSON {
		return writeJSON(w, backups)
	}
	p := newPage(w)
	written := 0
	for _, c := range backups.Clusters {
		p.say(0, strong, "%s", c.Name)
		if r := c.Record; r != nil {
			written++
			p.say(2, normal, "%s: %s, revision %d, from %s", c.File, bytesOf(r.Size), r.Revision, r.Host)
			for _, need := range r.Needs {
				p.say(2, normal, "A restore will also need %s.", need)
			}
		}
		for _, fault := range c.Faults {
			isTheError := strings.HasSuffix(c.Error, fault.Message) && strings.Contains(c.Error, string(fault.Host)+": ")
			if !isTheError {
				p.say(2, normal, "WARNING: on %s, %s", fault.Host, fault.Message)
			}
		}
		if len(c.Pruned) > 0 {
			p.say(2, faint, "deleted %s", Count(len(c.Pruned), "older backup"))
		}
		p.locked(c.Locked)
		if c.Error != "" {
			p.say(2, normal, "FAILED: %s", c.Error)
		}
		if c.Unproven != "" {
			p.say(2, normal, "%s is kept. It counts as no backup, and no retention deletes it.", c.Unproven)
		}
	}
	p.gap()
	p.say(0, strong, "Backed up and verified: %d of %s.", written, Count(len(backups.Clusters), "cluster"))
	if slices.ContainsFunc(backups.Clusters, func(c agent.ClusterBackup) bool { return c.Record != nil && !c.Record.Encrypted }) {
		p.say(0, normal, "A backup holds every secret of its cluster. --encrypt-to takes an age or SSH public key.")
	}
	return p.flush()
}

// locked counts the backups that a lock has kept, and names only the oldest. A lock that outlasts the retention keeps many.
func (p *page) locked(backups []agent.KeptBackup) {
	if len(backups) > 0 {
		oldest := backups[len(backups)-1]
		p.say(2, faint, "kept %s under a lock; the oldest is %s: %s",
			Count(len(backups), "older backup"), filepath.Base(oldest.File), oldest.Reason)
	}
}

// BackupNews has the failures of a backup for a chat. There are no lines if all went well.
func BackupNews(backups *agent.Backups) []string {
	var lines []string
	for _, c := range backups.Clusters {
		if c.Error != "" {
			lines = append(lines, fmt.Sprintf("%s: %s", c.Name, c.Error))
		}
	}
	return failureNews(lines, len(backups.Clusters))
}

// Pruning writes the receipt of `muster backups prune`, or of a dry run.
func Pruning(w io.Writer, pruning *agent.Pruning, format Format) error {
	if format == JSON {
		return writeJSON(w, pruning)
	}
	p := newPage(w)
	verb, total := "deleted", "Deleted %s, and kept %d."
	if pruning.DryRun {
		verb, total = "would delete", "Would delete %s, and keep %d. Nothing was changed."
	}
	var pruned, kept int
	for _, c := range pruning.Clusters {
		p.say(0, strong, "%s", c.Name)
		for _, b := range c.Kept {
			p.hanging(2, 4, faint, fmt.Sprintf("keeps %s: %s", filepath.Base(b.File), b.Reason))
		}
		for _, file := range c.Pruned {
			p.say(2, normal, "%s %s", verb, filepath.Base(file))
		}
		p.locked(c.Locked)
		if c.Error != "" {
			p.say(2, bad, "FAILED: %s", c.Error)
		}
		pruned, kept = pruned+len(c.Pruned), kept+len(c.Kept)+len(c.Locked)
	}
	p.gap()
	p.say(0, strong, total, Count(pruned, "backup"), kept)
	return p.flush()
}

// PruningNews is [BackupNews] for a pruning.
func PruningNews(pruning *agent.Pruning) []string {
	var lines []string
	for _, c := range pruning.Clusters {
		if c.Error != "" {
			lines = append(lines, fmt.Sprintf("%s: %s", c.Name, c.Error))
		}
	}
	return failureNews(lines, len(pruning.Clusters))
}

func failureNews(lines []string, clusters int) []string {
	return withHeadline(fmt.Sprintf("failed for %d of %s.", len(lines), Count(clusters, "cluster")), lines)
}
