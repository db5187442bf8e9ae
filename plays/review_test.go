package plays

import (
	"fmt"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
)

func describeReview(p plan.ClusterPlan) string {
	var lines []string
	for _, step := range p.Steps {
		line := fmt.Sprintf("%d %s on %s", step.ID, step.Action, step.Host)
		if step.Tolerates != nil {
			line += fmt.Sprint(" tolerates ", *step.Tolerates)
		}
		if step.Irreversible {
			line += " irreversible"
		}
		lines = append(lines, line)
	}
	r := ReviewOf(p)
	lines = append(lines, fmt.Sprint("hosts: ", p.Hosts), "api: "+r.API, "workloads: "+r.Workloads,
		fmt.Sprintf("takes %v, guessed %v", r.Takes, r.Guessed), "way back: "+strings.Join(r.WayBack, " "))
	if r.Irreversible != 0 {
		lines = append(lines, fmt.Sprintf("from step %d: %s", r.Irreversible, strings.Join(r.WayBackAfter, " ")))
	}
	return strings.Join(lines, "\n")
}

func describeForesight(steps []plan.Step, obs *cluster.Observation) string {
	var lines []string
	for i, d := range Foresee(steps, obs) {
		line := fmt.Sprintf("%d %s: %s %s", steps[i].ID, steps[i].Action, d.Ruling, d.Note)
		if d.Refusal != nil {
			line += d.Refusal.Error()
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}
