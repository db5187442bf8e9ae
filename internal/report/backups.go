package report

import (
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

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
			p.say(2, normal, "%s: %s, revision %d, from %s", c.File, humanize.IBytes(uint64(max(r.Size, 0))), r.Revision, r.Host)
			for _, need := range r.Needs {
				p.say(2, normal, "A restore will also need %s.", need)
			}
		}
		for _, fault := range c.Faults {
			if !strings.HasSuffix(c.Error, fault.Message) || !strings.Contains(c.Error, string(fault.Host)+": ") {
				p.say(2, normal, "WARNING: on %s, %s", fault.Host, fault.Message)
			}
		}
		if len(c.Pruned) > 0 {
			p.say(2, faint, "deleted %s", Count(len(c.Pruned), "older backup"))
		}
		if c.Error != "" {
			p.say(2, normal, "FAILED: %s", c.Error)
		}
		if c.Unproven != "" {
			p.say(2, normal, "%s is kept without a record. It counts as no backup, and --keep never deletes it.", c.Unproven)
		}
	}
	p.gap()
	p.say(0, strong, "Backed up and verified: %d of %s.", written, Count(len(backups.Clusters), "cluster"))
	if slices.ContainsFunc(backups.Clusters, func(c agent.ClusterBackup) bool { return c.Record != nil && !c.Record.Encrypted }) {
		p.say(0, normal, "A backup holds every secret of its cluster. --encrypt-to takes an age or SSH public key.")
	}
	return p.flush()
}
