package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// fewestAlike is how many clusters must have the same steps to be shown as one entry.
const fewestAlike = 3

// groupAlike groups the clusters that have the same shape, in the order of each group's first cluster.
func groupAlike(clusters []plan.ClusterPlan) (groups [][]plan.ClusterPlan) {
	index := map[string]int{}
	for _, c := range clusters {
		shape := shapeOf(c)
		if len(c.Steps) == 0 {
			shape = string(c.Name)
		}
		i, known := index[shape]
		if !known {
			i = len(groups)
			index[shape] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}

// shapeOf returns a key that is equal for clusters whose plans differ only in names and IDs.
// It tells two restarts of one host from one restart each of two hosts, and three voters from five.
func shapeOf(c plan.ClusterPlan) string {
	shape := fmt.Sprintf("%s\n%+v\n", c.Distribution, plays.ReviewOf(c))
	// One cluster's refusal or gap must not pass unseen among two hundred that have none.
	shape += fmt.Sprintln(len(c.Gaps), c.GapsIgnored)
	for _, refusal := range c.Refusals {
		shape += fmt.Sprintln(refusal.Code)
	}
	hosts := hostsOf(c)
	for _, step := range c.Steps {
		shape += fmt.Sprintf("%+v\n", nameless(step, hosts)) + allFigures(step)
	}
	return shape
}

// nameless shows a step without anything that names its cluster's hosts or members.
func nameless(step plan.Step, hosts []plan.PlannedHost) stepView {
	step.Reason = "to cure a finding"
	if step.Finding == "" {
		step.Reason = "as was asked for"
	}
	if hop := step.Upgrade; hop != nil {
		// Clusters that go to different versions must not be shown as one.
		step.Reason = "for k0s " + hop.To
	}
	view := viewStep(step)
	view.Action = strings.TrimSpace(fmt.Sprintf("%s %s", step.Action, step.Resource.Kind))
	view.Host = hostsIn(step, func(id cluster.HostID) string { return roleOf(indexOfHost(hosts, id)) })
	view.Command = ""
	if len(step.Diff) == 0 {
		view.Path = ""
	}
	return view
}

// roleOf gives the placeholder for a cluster's host by its index: "host A" to "host Z", and then "host 27".
func roleOf(i int) string {
	if 'A'+i > 'Z' {
		return fmt.Sprintf("host %d", i+1)
	}
	return fmt.Sprintf("host %c", 'A'+i)
}

func entryForMany(group []plan.ClusterPlan) entry {
	first := group[0]
	e := entry{Title: Count(len(group), "cluster") + " with the same steps", Subtitle: string(first.Distribution)}
	if len(first.Refusals) > 0 {
		e.Title += ", and " + Count(len(first.Refusals), "refusal") + " each"
	}
	shown := map[plan.StepID]string{}
	for i, step := range first.Steps {
		view := nameless(step, hostsOf(first))
		if sharesCommand(group, i) {
			view.Command = viewStep(step).Command
		}
		if step.When != plan.OnFailure {
			e.Steps = append(e.Steps, view)
			shown[step.ID] = view.Command
		}
	}
	var gaps, notes, left statements
	for _, c := range group {
		e.Clusters = append(e.Clusters, describeNames(c))
		for _, refusal := range c.Refusals {
			refusal.Message = fmt.Sprintf("%s: %s", c.Name, refusal.Message)
			e.Refusals = append(e.Refusals, refusal)
		}
		gaps.add(c.Name, byRole(c, describeGaps(c.Gaps, c.GapsIgnored))...)
		notes.add(c.Name, byRole(c, c.Notes)...)
		left.add(c.Name, byRole(c, c.LeftToDo)...)
		for _, step := range c.Steps {
			if step.Command != shown[step.ID] {
				e.Hidden = append(e.Hidden, commandLines(c, step)...)
			}
		}
	}
	e.Gaps = gaps.named(len(group), join[cluster.Name])
	e.Notes = notes.named(len(group), join[cluster.Name])
	e.LeftToDo = left.named(len(group), join[cluster.Name])
	return e
}

// sharesCommand reports whether the clusters have one command for the step at that index.
func sharesCommand(group []plan.ClusterPlan, i int) bool {
	return !slices.ContainsFunc(group, func(c plan.ClusterPlan) bool { return c.Steps[i].Command != group[0].Steps[i].Command })
}

// describeNames lists what the nameless steps leave out: which host is which, and what is removed or deleted.
func describeNames(c plan.ClusterPlan) string {
	var parts []string
	for i, h := range hostsOf(c) {
		parts = append(parts, roleOf(i)+" is "+describePlannedHost(h))
	}
	for _, step := range c.Steps {
		if subject := subjectOf(step); subject != "" {
			parts = append(parts, fmt.Sprintf("step %d is on %s", step.ID, subject))
		}
	}
	return fmt.Sprintf("%s: %s", c.Name, strings.Join(parts, "; "))
}

// hostLike matches a whole name, or an address with its port.
var hostLike = regexp.MustCompile(`[\w-]+(?:[.:][\w-]+)*`)

// byRole writes "host A" for that host's address, so that the same note on many clusters is one note.
func byRole(c plan.ClusterPlan, texts []string) (general []string) {
	hosts := hostsOf(c)
	for _, text := range texts {
		general = append(general, hostLike.ReplaceAllStringFunc(text, func(word string) string {
			if i := indexOfHost(hosts, cluster.HostID(word)); i >= 0 {
				return roleOf(i)
			}
			return word
		}))
	}
	return general
}
