package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"muster/agent"
	"muster/cluster"
)

// BasicFormats are those that every document has.
var BasicFormats = []Format{Table, JSON}

var outcomeTones = map[agent.Outcome]tone{
	agent.Applied: good, agent.Refused: bad, agent.Stopped: bad, agent.Unreachable: bad, agent.Skipped: doubtful, agent.NotAttempted: faint,
}

// Result writes the receipt for an apply.
func Result(w io.Writer, result *agent.Result, format Format) error {
	if format == JSON {
		return writeJSON(w, result)
	}
	p := newPage(w)
	for _, c := range result.Clusters {
		if len(c.Steps)+len(c.Refusals) == 0 {
			continue
		}
		p.gap()
		p.say(0, outcomeTones[c.Outcome], "%s: %s", c.Name, c.Outcome)
		if slices.ContainsFunc(c.Steps, func(s agent.StepResult) bool { return s.Outcome != agent.NotAttempted }) {
			p.steps(c)
		}
		if c.Message != "" {
			p.say(2, bad, "%s", sentence(c.Message))
		}
		p.refusals(c.Refusals)
		for _, gap := range c.Gaps {
			p.say(2, doubtful, "Not seen: %s.", gap)
		}
		p.leftToDo(c.LeftToDo)
	}
	var parts []string
	for _, outcome := range []agent.Outcome{agent.Applied, agent.Unchanged, agent.Refused,
		agent.Unreachable, agent.Stopped, agent.NotAttempted} {
		if n := result.Count(outcome); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	p.gap()
	p.say(0, strong, "%s: %s.", Count(len(result.Clusters), "cluster"), strings.Join(parts, ", "))
	p.say(0, normal, "Plan %.19s, by %s, at %s.", result.Digest, result.Operator, result.FinishedAt.Format(time.RFC3339))
	return p.flush()
}

func (p *page) steps(c agent.ClusterResult) {
	for _, step := range c.Steps {
		p.say(2, outcomeTones[step.Outcome], "%d. %s on %s: %s", step.ID, step.Action, step.Host, step.Outcome)
		if step.Message != "" && step.Outcome != agent.Refused {
			p.say(5, faint, "%s", step.Message)
		}
	}
	p.say(2, normal, "Members at planning: %s", describeIDs(c.MembersBefore))
	p.say(2, normal, "Members after: %s", describeIDs(c.MembersAfter))
	if len(c.ConfirmedBy) > 0 {
		p.say(2, normal, "Confirmed by: %s", join(c.ConfirmedBy))
	}
}

func describeIDs(ids []cluster.MemberID) string {
	if len(ids) == 0 {
		return "unknown"
	}
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	return fmt.Sprintf("%d (%s)", len(ids), join(texts))
}
