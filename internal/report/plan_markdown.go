package report

import (
	"fmt"
	"io"
	"strings"

	"muster/internal/plan"
)

func planMarkdown(w io.Writer, view planView) error {
	s := newSheet(w)
	s.block("## muster plan")
	s.block("%s", view.Headline)
	s.facts(view.Summary)
	s.block("Digest, for `muster apply --digest`: %s", string(view.Digest))
	for _, e := range view.Entries {
		s.block("### %s", e.Title)
		if e.Subtitle != "" {
			s.block("%s.", e.Subtitle)
		}
		s.steps(e.Steps)
		s.refusals(e.Refusals)
		s.list("Not seen", e.Gaps)
		s.list("Notes", e.Notes)
		s.list("Left to do afterwards", e.LeftToDo)
		s.list("Clusters", e.Clusters)
	}
	if note := view.commandsHint(); note != "" {
		s.block("%s", note)
	}
	return s.Flush()
}

func (s sheet) steps(steps []stepView) {
	if len(steps) == 0 {
		return
	}
	rows := [][]string{{"Step", "Action", "Host", "Reason", "Membership"}}
	var commands []string
	for _, step := range steps {
		var reason string
		for _, w := range step.Warnings {
			reason += w.String() + " "
		}
		rows = append(rows, []string{step.ID(), step.Action, step.Host, reason + step.Reason, strings.ReplaceAll(step.Figures, "->", "→")})
		if step.Command != "" {
			commands = append(commands, fmt.Sprintf("# %s, as root on %s", step.ID(), step.Host), step.Command)
		}
	}
	s.table(rows)
	if len(commands) > 0 {
		s.code(commands)
	}
	for _, step := range steps {
		if len(step.Diff) > 0 {
			s.block("The change to %s:", step.Path)
			s.code(step.Diff)
		}
	}
}

func (s sheet) refusals(refusals []plan.Refusal) {
	var texts []string
	for _, r := range refusals {
		texts = append(texts, fmt.Sprintf("%s: %v", r.Code, &r))
	}
	s.list("Refused", texts)
}
