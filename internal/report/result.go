package report

import (
	"fmt"
	"io"
	"slices"
	"time"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
)

// ResultFormats are those that Result and History take.
var ResultFormats = []Format{Table, JSON, Markdown}

var outcomeTones = map[plan.Outcome]tone{
	plan.Applied: good, plan.WouldApply: good, plan.Skipped: doubtful, plan.NotAttempted: faint,
	plan.Refused: bad, plan.Stopped: bad, plan.Unreachable: bad, plan.Unfinished: bad,
	plan.BackedUp: good, plan.Failed: bad,
}

// Result writes the receipt for an apply.
func Result(w io.Writer, result *agent.Result, format Format) error {
	switch format {
	case JSON:
		return writeJSON(w, result)
	case Markdown:
		return resultMarkdown(w, result)
	default:
		return resultTable(w, result)
	}
}

// worthListing leaves out the clusters for which there was nothing to do, and those that an earlier apply has finished.
func worthListing(result *agent.Result) []plan.ClusterResult {
	return slices.DeleteFunc(slices.Clone(result.Clusters), func(c plan.ClusterResult) bool {
		return len(c.Steps)+len(c.Refusals) == 0 && !c.IsLeft() || finishedEarlier(c)
	})
}

func finishedEarlier(c plan.ClusterResult) bool { return !c.FinishedEarlier.IsZero() }

func wasBegun(c plan.ClusterResult) bool {
	return slices.ContainsFunc(c.Steps, func(s plan.StepResult) bool { return s.Outcome != plan.NotAttempted })
}

func resultHeadline(result *agent.Result) string {
	var parts []string
	for _, outcome := range []plan.Outcome{
		plan.Applied, plan.WouldApply, plan.Unchanged, plan.Refused, plan.Unreachable, plan.Stopped, plan.NotAttempted,
	} {
		if n := result.Count(outcome); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	text := fmt.Sprintf("%s: %s.", Count(len(result.Clusters), "cluster"), join(parts))
	var partial []cluster.Name
	for _, c := range result.Clusters {
		if len(c.Refusals) > 0 && c.Outcome != plan.Refused && c.Outcome != plan.Stopped {
			partial = append(partial, c.Name)
		}
	}
	if len(partial) > 0 {
		text += fmt.Sprintf(" Part of the work was refused, and left out, in %s.", Some(partial))
	}
	switch {
	case result.DryRun:
		text += " This was a dry run, and nothing was changed."
	case result.Interrupted:
		text += " The run was interrupted."
	}
	return text
}

// Left says how many clusters are still to be done.
func Left(result *agent.Result) string {
	switch result.Left {
	case 0:
		return "None is left."
	case 1:
		return "1 cluster is left."
	}
	return fmt.Sprintf("%d clusters are left.", result.Left)
}

// purposeOf gives the operator's reason and program, where there are any.
func purposeOf(reason string, program *plan.Program) (facts []fact) {
	if reason != "" {
		facts = append(facts, fact{"Reason", []string{reason}})
	}
	if program != nil {
		facts = append(facts, fact{"Program", []string{program.String()}})
	}
	return facts
}

func describeGaps(gaps []string, ignored string) (texts []string) {
	for _, gap := range gaps {
		if ignored != "" {
			gap += " (ignored: " + ignored + ")"
		}
		texts = append(texts, gap)
	}
	return texts
}

func resultTable(w io.Writer, result *agent.Result) error {
	p := newPage(w)
	for _, c := range worthListing(result) {
		p.gap()
		p.say(0, outcomeTones[c.Outcome], "%s: %s", c.Name, c.Outcome)
		if wasBegun(c) {
			p.steps(c.Steps, c.Hosts)
			for _, line := range describeMembers(c, result.DryRun) {
				p.say(2, normal, "%s", line)
			}
		}
		if c.Message != "" {
			p.say(2, bad, "%s", sentence(c.Message))
		}
		p.refusals(c.Refusals)
		p.notSeen(describeGaps(c.Gaps, c.GapsIgnored)...)
		p.leftToDo(c.LeftToDo)
	}
	p.gap()
	p.say(0, normal, "Plan %.19s, by %s, at %s.", result.Digest, result.Operator, result.FinishedAt.Format(time.RFC3339))
	for _, f := range purposeOf(result.Reason, result.Program) {
		p.item(0, f.Question+": "+f.Answers[0])
	}
	p.say(0, strong, "%s", resultHeadline(result))
	if result.Left > 0 && len(result.Clusters) > 1 || slices.ContainsFunc(result.Clusters, finishedEarlier) {
		p.say(0, strong, "%s", Left(result))
	}
	return p.flush()
}

// hostWithName gives only the ID of a host that is not among the hosts.
func hostWithName(hosts []plan.PlannedHost, id cluster.HostID) string {
	if i := indexOfHost(hosts, id); i >= 0 {
		return describePlannedHost(hosts[i])
	}
	return string(id)
}

func (p *page) steps(steps []plan.StepResult, hosts []plan.PlannedHost) {
	for _, step := range steps {
		p.say(2, outcomeTones[step.Outcome], "%d. %s on %s: %s", step.ID, step.Action, hostWithName(hosts, step.Host), step.Outcome)
		if step.Message != "" && step.Outcome != plan.Refused {
			p.say(5, faint, "%s", step.Message)
		}
	}
}

func describeMembers(c plan.ClusterResult, dryRun bool) []string {
	if len(c.MembersBefore)+len(c.MembersAfter) == 0 {
		return nil
	}
	lines := []string{"Members at planning: " + describeIDs(c.MembersBefore)}
	if dryRun {
		return append(lines, "Members now: "+describeIDs(c.MembersAfter))
	}
	lines = append(lines, "Members after: "+describeIDs(c.MembersAfter))
	if len(c.ConfirmedBy) > 0 {
		lines = append(lines, "Confirmed by: "+join(c.ConfirmedBy))
	}
	return lines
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
