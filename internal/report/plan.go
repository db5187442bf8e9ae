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
func Plan(w io.Writer, plan *agent.Plan, options Options) error {
	switch options.Format {
	case JSON:
		return writeJSON(w, plan)
	case Markdown:
		return planMarkdown(w, viewOf(plan, options.Commands))
	case HTML:
		return writeHTML(w, "plan.html", viewOf(plan, options.Commands))
	default:
		return planTable(w, viewOf(plan, options.Commands))
	}
}

// A planView is what every format for people shows of a plan.
type planView struct {
	Headline string
	Digest   agent.Digest
	Summary  []fact
	Entries  []entry
}

func viewOf(plan *agent.Plan, commands bool) planView {
	return planView{Headline: planHeadline(plan), Digest: plan.Digest, Summary: summaryOf(plan), Entries: entriesOf(plan, commands)}
}

// omission returns a note if anything is left out. HTML needs none, since it has them in a collapsed section.
func (v planView) omission() string {
	if slices.ContainsFunc(v.Entries, func(e entry) bool { return len(e.Hidden) > 0 }) {
		return "--commands shows every command, and the steps that run only after a failure."
	}
	return ""
}

func planHeadline(plan *agent.Plan) string {
	changed := 0
	refusals, unreachable := 0, 0
	for _, c := range plan.Clusters {
		if c.HasWork() {
			changed++
		}
		if c.Unreachable {
			unreachable++
		}
		refusals += len(c.Refusals)
	}
	text := fmt.Sprintf("%s in %d of %s", Count(plan.Steps(), "step"), changed, Count(len(plan.Clusters), "cluster"))
	if changed == 0 {
		text = "no steps for " + Count(len(plan.Clusters), "cluster")
	}
	if refusals > 0 {
		text += ", " + Count(refusals, "refusal")
	}
	if unreachable > 0 {
		text += fmt.Sprintf(", %d unreachable", unreachable)
	}
	return fmt.Sprintf("%s: %s.", join(plan.Plays), text)
}
