package report

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"muster/agent"
)

// ChangesFormats are those that Changes takes.
var ChangesFormats = []Format{Table, JSON, Markdown}

// Changes writes what differs between two audits.
func Changes(w io.Writer, changes *agent.Changes, format Format) error {
	summary := fmt.Sprintf("%s changed since %s.", Count(len(changes.Clusters), "cluster"), changes.Since.Format(time.RFC3339))
	switch format {
	case JSON:
		return writeJSON(w, changes)
	case Markdown:
		s := newSheet(w)
		s.block("## muster changes")
		s.block("%s", summary)
		for _, c := range changes.Clusters {
			s.list(string(c.Name), describeChange(c))
		}
		return s.Flush()
	default:
		p := newPage(w)
		for _, c := range changes.Clusters {
			p.say(0, strong, "%s", c.Name)
			for _, line := range describeChange(c) {
				p.say(2, normal, "%s", line)
			}
		}
		p.gap()
		p.say(0, strong, "%s", summary)
		return p.flush()
	}
}

func describeChange(c agent.ClusterChange) []string {
	var lines []string
	switch before, after := cmp.Or(numberOrEmpty(c.ToleratesBefore), "unknown"), cmp.Or(numberOrEmpty(c.ToleratesAfter), "unknown"); {
	case c.Presence == agent.InEarlier:
		return []string{"no longer in the audit"}
	case c.Presence == agent.InLater:
		lines = append(lines, "new in the audit")
	case before != after:
		lines = append(lines, fmt.Sprintf("failures left: %s, was %s", after, before))
	}
	gone := "cured"
	if !c.Complete {
		gone = "no longer seen"
		lines = append(lines, "not fully seen")
	}
	for _, f := range c.New {
		lines = append(lines, fmt.Sprintf("new: %s %s, %s: %s", severityOf(f), f.Code, f.Subject, f.Message))
	}
	for _, f := range c.Gone {
		lines = append(lines, fmt.Sprintf("%s: %s %s, %s", gone, severityOf(f), f.Code, f.Subject))
	}
	for _, id := range c.Joined {
		lines = append(lines, fmt.Sprintf("member %s has joined", id))
	}
	for _, id := range c.Left {
		lines = append(lines, fmt.Sprintf("member %s has left", id))
	}
	if len(lines) == 0 {
		return []string{"fully seen again"}
	}
	return lines
}
