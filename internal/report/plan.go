package report

import (
	"fmt"
	"io"
	"slices"

	"muster/agent"
)

// PlanFormats are those that Plan takes.
var PlanFormats = []Format{Table, JSON, Markdown, HTML}

// Plan writes a plan for review, or as the JSON that apply reads.
func Plan(w io.Writer, p *agent.Plan, options Options) error {
	switch options.Format {
	case JSON:
		return writeJSON(w, p)
	case Markdown:
		return planMarkdown(w, viewOf(p, options.Commands))
	case HTML:
		return writeHTML(w, "plan.html", viewOf(p, options.Commands))
	default:
		return planTable(w, viewOf(p, options.Commands))
	}
}

// A planView is what every format for people shows of a plan.
type planView struct {
	Headline string
	Digest   agent.Digest
	Summary  []fact
	Entries  []entry
}

func viewOf(p *agent.Plan, commands bool) planView {
	return planView{Headline: planHeadline(p), Digest: p.Digest, Summary: summaryOf(p), Entries: entriesOf(p, commands)}
}

// commandsHint is empty unless a command is left out. HTML needs no hint, since it has those in a collapsed section.
func (v planView) commandsHint() string {
	if slices.ContainsFunc(v.Entries, func(e entry) bool { return len(e.Hidden) > 0 }) {
		return "--commands shows every command, and the steps that run only after a failure."
	}
	return ""
}

func planHeadline(p *agent.Plan) string {
	var changed, refusals, unreachable int
	for _, c := range p.Clusters {
		if c.HasWork() {
			changed++
		}
		if c.Unreachable {
			unreachable++
		}
		refusals += len(c.Refusals)
	}
	text := fmt.Sprintf("%s in %d of %s", Count(p.Steps(), "step"), changed, Count(len(p.Clusters), "cluster"))
	if changed == 0 {
		text = "no steps for " + Count(len(p.Clusters), "cluster")
	}
	if refusals > 0 {
		text += ", " + Count(refusals, "refusal")
	}
	if unreachable > 0 {
		text += fmt.Sprintf(", %d unreachable", unreachable)
	}
	return fmt.Sprintf("%s: %s.", join(p.Plays), text)
}
