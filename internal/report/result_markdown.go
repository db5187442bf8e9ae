package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
)

func resultMarkdown(w io.Writer, result *agent.Result) error {
	s := newSheet(w)
	s.block("## muster receipt")
	s.block("%s", resultHeadline(result))
	took := result.FinishedAt.Sub(result.StartedAt).Round(time.Second)
	s.facts(append([]fact{
		{"Plan", []string{string(result.Digest)}},
		{"By", []string{result.Operator}},
		{"Began", []string{describeTime(result.StartedAt)}},
		{"Ended", []string{fmt.Sprintf("%s, after %v", describeTime(result.FinishedAt), took)}},
	}, purposeOf(result.Reason, result.Program)...))
	clusters := worthListing(result)
	// A long receipt has a row for each cluster, and goes on to those that need reading.
	if len(clusters) > mostListed {
		rows := [][]string{{"Cluster", "Outcome", "Steps", "Members before", "Members after", "Confirmed by"}}
		for _, c := range clusters {
			rows = append(rows, []string{
				string(c.Name), string(c.Outcome), describeSteps(c.Steps),
				describeIDs(c.MembersBefore), describeIDs(c.MembersAfter), join(c.ConfirmedBy),
			})
		}
		s.table(rows)
		clusters = slices.DeleteFunc(clusters, func(c plan.ClusterResult) bool {
			return c.Message == "" && len(c.Refusals)+len(c.Gaps)+len(c.LeftToDo) == 0
		})
	}
	for _, c := range clusters {
		s.block("### %s: %s", string(c.Name), string(c.Outcome))
		if c.Message != "" {
			s.block("%s", sentence(c.Message))
		}
		if wasBegun(c) {
			s.stepResults(c.Steps, c.Hosts)
			s.list("Membership", describeMembers(c, result.DryRun))
		}
		s.refusals(c.Refusals)
		s.list("Not seen", describeGaps(c.Gaps, c.GapsIgnored))
		s.list("Left to do", c.LeftToDo)
	}
	return s.Flush()
}

func (s sheet) stepResults(steps []plan.StepResult, hosts []plan.PlannedHost) {
	rows := [][]string{{"Step", "Action", "Host", "Outcome", "Detail"}}
	for _, step := range steps {
		host := hostWithName(hosts, step.Host)
		rows = append(rows, []string{fmt.Sprint(step.ID), string(step.Action), host, string(step.Outcome), step.Message})
	}
	s.table(rows)
}

// describeSteps names, host by host, the actions that changed something or would.
func describeSteps(steps []plan.StepResult) string {
	var hosts []cluster.HostID
	actions := map[cluster.HostID][]plan.Action{}
	for _, step := range steps {
		if step.Outcome != plan.Applied && step.Outcome != plan.WouldApply || slices.Contains(actions[step.Host], step.Action) {
			continue
		}
		if actions[step.Host] == nil {
			hosts = append(hosts, step.Host)
		}
		actions[step.Host] = append(actions[step.Host], step.Action)
	}
	var texts []string
	for _, host := range hosts {
		texts = append(texts, fmt.Sprintf("%s on %s", join(actions[host]), host))
	}
	return strings.Join(texts, "; ")
}
