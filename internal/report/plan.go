package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"muster/agent"
	"muster/cluster"
	"muster/plays"
)

// PlanFormats are those that Plan takes.
var PlanFormats = []Format{Table, JSON, Markdown}

// Plan writes a plan for review, or as the JSON that apply reads.
func Plan(w io.Writer, plan *agent.Plan, format Format) error {
	switch format {
	case JSON:
		return writeJSON(w, plan)
	case Markdown:
		return planMarkdown(w, plan)
	default:
		return planTable(w, plan)
	}
}

// eventful leaves out the clusters of which the plan has nothing to say.
func eventful(plan *agent.Plan) []plays.ClusterPlan {
	return slices.DeleteFunc(slices.Clone(plan.Clusters), func(c plays.ClusterPlan) bool {
		return len(c.Steps)+len(c.Refusals)+len(c.Notes)+len(c.Gaps) == 0
	})
}

func planSummary(plan *agent.Plan) string {
	changed, refusals := 0, 0
	for _, c := range plan.Clusters {
		changed, refusals = changed+min(len(c.Steps), 1), refusals+len(c.Refusals)
	}
	text := fmt.Sprintf("%s in %d of %s", Count(plan.Steps(), "step"), changed, Count(len(plan.Clusters), "cluster"))
	if changed == 0 {
		text = "no steps for " + Count(len(plan.Clusters), "cluster")
	}
	if refusals > 0 {
		text += ", " + Count(refusals, "refusal")
	}
	return fmt.Sprintf("%s: %s.", join(plan.Plays), text)
}

func describeIdentity(id cluster.Identity) string {
	if id.CA == "" {
		return "no etcd seen"
	}
	return fmt.Sprintf("etcd CA %.12s, cluster ID %s", id.CA, cmp.Or(id.ClusterID, "unknown"))
}

func change(before, after int) string {
	if before == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%d -> %d", before, after)
}

// subjectOf comes from the typed fields, which are what apply acts on.
func subjectOf(step plays.Step) string {
	switch {
	case step.Resource.Kind != "":
		return step.Resource.String()
	case step.Action == plays.ActionRemoveMember:
		return step.MemberID.String()
	}
	return ""
}

func actionOf(step plays.Step) string {
	return strings.TrimSpace(string(step.Action) + " " + subjectOf(step))
}

func reasonOf(step plays.Step) string {
	reason := step.Reason
	if step.Finding != "" {
		reason += " (" + string(step.Finding) + ")"
	}
	return map[plays.When]string{plays.Always: "also after a failure: ", plays.OnFailure: "only after a failure: "}[step.When] + reason
}

// warningsOf gives what a reviewer must not miss.
func warningsOf(step plays.Step) []string {
	var warnings []string
	if step.Outage {
		warnings = append(warnings, "OUTAGE: there is no quorum while this step runs.")
	}
	if step.Reboot {
		warnings = append(warnings, "REBOOT: the node may be drained and rebooted.")
	}
	return warnings
}

func planTable(w io.Writer, plan *agent.Plan) error {
	p := newPage(w)
	for _, c := range eventful(plan) {
		p.gap()
		p.say(0, strong, "%s: %s", c.Name, describeIdentity(c.Identity))
		for _, step := range c.Steps {
			p.say(2, normal, "%d. %s on %s", step.ID, actionOf(step), step.Host)
			p.say(5, faint, "%s", reasonOf(step))
			p.command(5, "$ ", step.Command)
			p.say(5, faint, "voters %s, quorum %s", change(step.VotersBefore, step.VotersAfter),
				change(step.QuorumBefore, step.QuorumAfter))
			for _, warning := range warningsOf(step) {
				p.say(5, bad, "%s", warning)
			}
			p.verbatim(5, step.Diff)
		}
		p.refusals(c.Refusals)
		for _, gap := range c.Gaps {
			p.say(2, doubtful, "Not seen: %s.", gap)
		}
		for _, note := range c.Notes {
			p.say(2, doubtful, "Note: %s", note)
		}
		p.leftToDo(c.LeftToDo)
	}
	p.gap()
	p.say(0, strong, "%s", planSummary(plan))
	p.say(0, normal, "Digest: %s", plan.Digest)
	return p.flush()
}

func (p *page) refusals(refusals []plays.Refusal) {
	for _, r := range refusals {
		p.say(2, bad, "REFUSED (%s)", r.Code)
		p.say(4, normal, "%s.", r.Error())
	}
}

func (p *page) leftToDo(items []string) {
	if len(items) > 0 {
		p.say(2, normal, "Left for you to do afterwards:")
	}
	for _, item := range items {
		p.say(4, normal, "- %s", item)
	}
}

func planMarkdown(w io.Writer, plan *agent.Plan) error {
	s := newSheet(w)
	s.block("## muster plan")
	s.block("%s", planSummary(plan))
	s.block("Digest, for `muster apply --digest`: %s", string(plan.Digest))
	for _, c := range eventful(plan) {
		s.block("### %s", string(c.Name))
		s.block("%s.", describeIdentity(c.Identity))
		rows, commands := [][]string{{"Step", "Action", "Host", "Voters", "Quorum", "Reason"}}, []string{}
		for _, step := range c.Steps {
			reason := strings.Join(append(warningsOf(step), reasonOf(step)), " ")
			rows = append(rows, []string{
				strconv.Itoa(int(step.ID)), actionOf(step), string(step.Host),
				strings.Replace(change(step.VotersBefore, step.VotersAfter), "->", "→", 1),
				strings.Replace(change(step.QuorumBefore, step.QuorumAfter), "->", "→", 1), reason,
			})
			if step.Command != "" {
				commands = append(commands, fmt.Sprintf("# %d, as root on %s", step.ID, step.Host), step.Command)
			}
		}
		if len(c.Steps) > 0 {
			s.table(rows)
			s.code(commands)
		}
		for _, step := range c.Steps {
			if len(step.Diff) > 0 {
				s.block("The change to %s:", step.Path)
				s.code(step.Diff)
			}
		}
		var refusals []string
		for _, r := range c.Refusals {
			refusals = append(refusals, fmt.Sprintf("%s: %v", r.Code, &r))
		}
		s.list("Refused", refusals)
		s.list("Not seen", c.Gaps)
		s.list("Notes", c.Notes)
		s.list("Left to do afterwards", c.LeftToDo)
	}
	return s.Flush()
}
