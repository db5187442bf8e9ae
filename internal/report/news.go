package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/agent"
	"muster/internal/plan"
)

// AuditNews is an audit in a few lines for a chat, the most important first.
func AuditNews(audit *agent.Audit) []string {
	lines := []string{tally(audit)}
	if ready := readinessOf(audit); ready != nil {
		lines[0] = ready.Headline + " " + lines[0]
		for _, why := range ready.Reasons {
			lines = append(lines, fmt.Sprintf("%s (%s)", why.Title(), Some(why.Clusters)))
		}
	}
	for _, c := range worstFirst(audit) {
		var found []string
		for _, f := range c.Findings {
			if f.Fails(plan.Warning) {
				found = append(found, describeFinding(f))
			}
		}
		if c.Incomplete() {
			found = append(found, "not fully seen")
		}
		if len(found) > 0 {
			lines = append(lines, fmt.Sprintf("%s: %s", c.Name, strings.Join(found, "; ")))
		}
	}
	return lines
}

func describeFinding(f plan.Finding) string {
	return fmt.Sprintf("%s %s, %s", f.Severity, f.Code, cmp.Or(f.Reason, f.Subject))
}

// PlanNews is a plan without steps in a few lines for a chat. There are none if all is well.
func PlanNews(p *agent.Plan) []string {
	var lines []string
	for _, c := range p.Clusters {
		if len(c.Refusals) > 0 {
			refused := plan.ClusterResult{Name: c.Name, Outcome: plan.Refused, Refusals: c.Refusals, Gaps: c.Gaps,
				GapsIgnored: c.GapsIgnored}
			lines = append(lines, describeOutcome(refused))
		} else if c.Incomplete() {
			lines = append(lines, fmt.Sprintf("%s: not fully seen", c.Name))
		}
	}
	return withHeadline(planHeadline(p), lines, Untreated(p))
}

// withHeadline puts the headline above the news. Without news it returns nothing, so that a quiet night posts nothing.
func withHeadline(headline string, news ...[]string) []string {
	if lines := slices.Concat(news...); len(lines) > 0 {
		return append([]string{headline}, lines...)
	}
	return nil
}

// Untreated gives a plan's notes on the clusters that it leaves alone, such as that one has no quorum.
func Untreated(p *agent.Plan) (lines []string) {
	for _, c := range p.Clusters {
		if len(c.Steps) == 0 && len(c.Notes) > 0 {
			lines = append(lines, fmt.Sprintf("%s: %s", c.Name, strings.Join(c.Notes, " ")))
		}
	}
	return lines
}

// ResultNews is a receipt in a few lines for a chat, with what went wrong first.
func ResultNews(p *agent.Plan, result *agent.Result) []string {
	var wrong, right []string
	for _, c := range result.Clusters {
		switch {
		case c.Outcome == plan.NotAttempted:
		case c.Message != "" || len(c.Refusals) > 0 || c.Incomplete():
			wrong = append(wrong, describeOutcome(c))
		case c.Outcome != plan.Unchanged:
			right = append(right, describeOutcome(c))
		}
	}
	headline := resultHeadline(result) + " " + describeOrigin(result.Operator, result.Digest)
	if result.Reason != "" {
		headline += " Reason: " + result.Reason
	}
	if result.Interrupted {
		return slices.Concat([]string{headline}, wrong, Untreated(p), right)
	}
	return withHeadline(headline, wrong, Untreated(p), right)
}

func describeOutcome(c plan.ClusterResult) string {
	parts := []string{fmt.Sprintf("%s: %s", c.Name, c.Outcome), describeSteps(c.Steps), c.Message}
	for _, refusal := range c.Refusals {
		parts = append(parts, refusal.Error())
	}
	if c.Incomplete() {
		parts = append(parts, "not fully seen")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
