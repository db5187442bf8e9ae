package report

import (
	"fmt"
	"io"
	"strings"

	"muster/internal/plan"
)

func planTable(w io.Writer, view planView) error {
	p := newPage(w)
	if len(view.Summary) > 0 {
		p.say(0, strong, "%s", view.Headline)
	}
	for _, f := range view.Summary {
		p.fact(f)
	}
	for _, e := range view.Entries {
		p.gap()
		p.entry(e)
	}
	p.gap()
	if note := view.commandsHint(); note != "" {
		p.say(0, faint, "%s", note)
	}
	p.say(0, strong, "%s", view.Headline)
	p.say(0, normal, "Digest: %s", view.Digest)
	return p.flush()
}

func (p *page) fact(f fact) {
	if len(f.Answers) == 1 {
		p.item(2, f.Question+": "+f.Answers[0])
		return
	}
	p.say(2, normal, "%s:", f.Question)
	for _, answer := range f.Answers {
		p.item(4, "- "+answer)
	}
}

func (p *page) entry(e entry) {
	p.say(0, strong, "%s", strings.TrimSuffix(e.Title+": "+e.Subtitle, ": "))
	for _, step := range e.Steps {
		p.step(step)
	}
	p.refusals(e.Refusals)
	p.notSeen(e.Gaps...)
	for _, note := range e.Notes {
		p.hanging(2, 4, doubtful, "Note: "+note)
	}
	p.leftToDo(e.LeftToDo)
	for _, line := range e.Clusters {
		p.item(2, line)
	}
}

func (p *page) step(step stepView) {
	text := fmt.Sprintf("%s. %s on %s", step.ID(), step.Action, step.Host)
	t := normal
	for _, w := range step.Warnings {
		text += " [" + w.Tag + "]"
		t = bad
	}
	if details := strings.Trim(step.Reason+"; "+step.Figures, "; "); details != "" {
		text += ": " + details
	}
	p.hanging(2, 6, t, text)
	p.command(6, "$ ", step.Command)
	p.verbatim(6, step.Diff)
}

func (p *page) refusals(refusals []plan.Refusal) {
	for _, r := range refusals {
		p.say(2, bad, "REFUSED (%s)", r.Code)
		p.say(4, normal, "%s.", r.Error())
	}
}

func (p *page) notSeen(gaps ...string) {
	for _, gap := range gaps {
		p.say(2, doubtful, "Not seen: %s.", gap)
	}
}

func (p *page) leftToDo(items []string) {
	if len(items) > 0 {
		p.say(2, normal, "Left for you to do afterwards:")
	}
	for _, item := range items {
		p.item(4, "- "+item)
	}
}
