package report

import (
	"io"

	"muster/agent"
	"muster/internal/plan"
)

func auditMarkdown(w io.Writer, audit *agent.Audit, options Options) error {
	s := newSheet(w)
	if ready := readinessOf(audit); ready != nil {
		s.readiness(ready)
	}
	s.block("## muster audit")
	ranking, well := rank(audit, options.All)
	s.block("%s %s", tally(audit), well)
	if len(ranking) > 1 {
		s.table(ranking)
	}
	for _, c := range worstFirst(audit) {
		if healthy(c) && len(c.NotChecked) == 0 && !options.All {
			continue
		}
		s.block("### %s", string(c.Name))
		s.block("%s.", headline(c))
		s.findings(c.Findings)
		s.list("Not seen", c.Gaps)
		s.list("Not checked", c.NotChecked)
		if len(c.Members) > 0 {
			s.table(memberRows(c))
		}
		if next := nextCommand(c, options.Flags); next != "" {
			s.code([]string{next})
		}
	}
	return s.Flush()
}

func (s sheet) findings(findings []plan.Finding) {
	rows := [][]string{{"SEVERITY", "FINDING", "SUBJECT", "WHAT", "CURE"}}
	for _, f := range findings {
		rows = append(rows, []string{severityOf(f), string(f.Code), f.Subject, f.Message, f.Remedy})
	}
	if len(findings) > 0 {
		s.table(rows)
	}
}

func severityOf(f plan.Finding) string {
	if f.Ignored != "" {
		return "ignored"
	}
	return string(f.Severity)
}
