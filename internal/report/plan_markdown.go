package report

import (
	"fmt"
	"io"
	"slices"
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
	if note := view.omission(); note != "" {
		s.block("%s", note)
	}
	return s.Flush()
}

func (s sheet) steps(steps []stepView) {
	if len(steps) == 0 {
		return
	}
	arrows := strings.NewReplacer("->", "→")
	rows := [][]string{{"Step", "Action", "Host", "Voters", "Quorum", "Meanwhile the cluster", "Reason"}}
	var commands []string
	for _, step := range steps {
		rows = append(rows, []string{
			fmt.Sprint(step.ID), step.Action, step.Host, arrows.Replace(step.Voters), arrows.Replace(step.Quorum), step.Tolerance,
			strings.Join(append(slices.Clone(step.Warnings), step.Reason), " "),
		})
		if step.Command != "" {
			commands = append(commands, fmt.Sprintf("# %d, as root on %s", step.ID, step.Host), step.Command)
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
