package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// A fact answers one question that a plan's reviewer has. It has several answers where clusters differ.
type fact struct {
	Question string
	Answers  []string
}

// mostListed is how many clusters a summary names one by one.
const mostListed = 5

// summaryOf is empty for a plan that changes nothing.
func summaryOf(p *agent.Plan) []fact {
	changed := slices.DeleteFunc(slices.Clone(p.Clusters), func(c plan.ClusterPlan) bool { return len(c.Steps) == 0 })
	if len(changed) == 0 {
		return nil
	}
	var lost, api, workloads, final, before, after statements
	var isFinal, canStop bool
	var takes, longest, guessed time.Duration
	for _, c := range changed {
		review := plays.ReviewOf(c)
		lost.add(c.Name, review.DataLost)
		api.add(c.Name, review.API)
		workloads.add(c.Name, review.Workloads)
		final.add(c.Name, describeIrreversible(c, review.Irreversible))
		before.add(c.Name, review.WayBack...)
		after.add(c.Name, review.WayBackAfter...)
		isFinal = isFinal || review.Irreversible != 0
		canStop = canStop || review.Irreversible != 1
		takes += review.Takes
		guessed += review.Guessed
		longest = max(longest, review.Takes)
	}
	n := len(changed)
	facts := slices.Concat([]fact{{"Made", []string{describeMaker(p)}}}, purposeOf(p.Reason, p.Program), []fact{
		{"Touches", describeTouched(changed)},
		{"Once they answer", describeLater(p)},
		{"DATA LOST", lost.texts(n)},
		{"Quorum", leastTolerance(changed)},
		{"Kubernetes API", api.texts(n)},
		{"Workloads", workloads.texts(n)},
		{"Duration", []string{describeDuration(takes, longest, guessed)}},
		{"First step that cannot be undone", final.texts(n)},
	})
	wayBack := "Way back"
	if isFinal {
		wayBack += " before that step"
	}
	switch {
	case len(before) > 0:
		facts = append(facts, fact{wayBack + ", after you have stopped the run", before.texts(n)})
	case canStop:
		facts = append(facts, fact{wayBack, []string{"Stop the run. There is nothing to undo."}})
	}
	facts = append(facts, fact{"No way back from that step on; if the run stops, apply the plan again", after.texts(n)})
	return slices.DeleteFunc(facts, func(f fact) bool { return len(f.Answers) == 0 })
}

// Question asks for consent to a plan. It repeats a loss of data, since the summary has left the screen by then.
func Question(p *agent.Plan) string {
	steps := Count(p.Steps(), "step")
	for _, c := range p.Clusters {
		if lost := plays.ReviewOf(c).DataLost; lost != "" {
			return cluster.Printable(fmt.Sprintf("%s LOSES DATA. %s Apply %s?", c.Name, lost, steps))
		}
	}
	return "Apply " + steps + "?"
}

func describeMaker(p *agent.Plan) string {
	if p.CreatedBy == "" {
		return describeTime(p.CreatedAt) + ". The plan does not record by whom, or with which muster."
	}
	return fmt.Sprintf("%s by %s, with muster %s.", describeTime(p.CreatedAt), p.CreatedBy, p.MusterVersion)
}

func describeLater(p *agent.Plan) []string {
	var names []cluster.Name
	var play plan.Play
	for _, c := range p.Clusters {
		if c.Later != nil {
			names, play = append(names, c.Name), c.Later.Play
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: unreachable now. The only controller of each gets its %s, with an outage.", Some(names), play)}
}

func describeTouched(changed []plan.ClusterPlan) (lines []string) {
	total := 0
	for _, c := range changed {
		var hosts []string
		for _, h := range hostsOf(c) {
			hosts = append(hosts, describePlannedHost(h))
		}
		total += len(hosts)
		lines = append(lines, fmt.Sprintf("%s: %s", c.Name, join(hosts)))
	}
	if len(changed) > mostListed {
		return []string{fmt.Sprintf("%s and %s, listed below by name and address.", Count(len(changed), "cluster"), Count(total, "host"))}
	}
	return lines
}

// leastTolerance says how many further failures each cluster can take at its weakest step, the worst first.
// It leaves out a cluster that has no quorum at some step, since the line on the API says that.
func leastTolerance(changed []plan.ClusterPlan) []string {
	type weakest struct {
		name cluster.Name
		step plan.Step
	}
	var all []weakest
	byStepTolerance := func(a, b plan.Step) int { return cmp.Compare(*toleranceOf(a), *toleranceOf(b)) }
	for _, c := range changed {
		known := slices.DeleteFunc(slices.Clone(c.Steps), func(step plan.Step) bool { return toleranceOf(step) == nil })
		if len(known) > 0 {
			all = append(all, weakest{c.Name, slices.MinFunc(known, byStepTolerance)})
		}
	}
	slices.SortStableFunc(all, func(a, b weakest) int { return byStepTolerance(a.step, b.step) })
	var least statements
	for _, w := range all {
		switch n := *toleranceOf(w.step); {
		case n == 0:
			least.add(w.name, fmt.Sprintf("Kept, but lost if another voter fails, as during step %d.", w.step.ID))
		case n > 0:
			least.add(w.name, fmt.Sprintf("Kept at every step, even with %s.", Count(n, "more failure")))
		}
	}
	return least.texts(len(changed))
}

func describeIrreversible(c plan.ClusterPlan, id plan.StepID) string {
	if i := slices.IndexFunc(c.Steps, func(step plan.Step) bool { return step.ID == id }); i >= 0 {
		return fmt.Sprintf("Step %d, %s.", id, c.Steps[i].Action)
	}
	return ""
}

func describeDuration(takes, longest, guessed time.Duration) string {
	text := "About " + roughly(takes)
	if longest < takes {
		text += " with one cluster at a time, and " + roughly(longest) + " for the longest"
	}
	text += ", if the cluster is small and healthy."
	if guessed > 0 {
		text += " Of it, " + roughly(guessed) + " is an estimate that was never measured."
	}
	return text
}

func roughly(d time.Duration) string {
	switch {
	case d < 90*time.Second:
		return Count(int(d.Round(time.Second).Seconds()), "second")
	case d < 2*time.Hour:
		return Count(int(d.Round(time.Minute).Minutes()), "minute")
	}
	return Count(int(d.Round(time.Hour).Hours()), "hour")
}

// statements are texts, each with the clusters that it holds for.
type statements []statement

type statement struct {
	text     string
	clusters []cluster.Name
}

func (all *statements) add(name cluster.Name, texts ...string) {
	for _, text := range texts {
		switch i := slices.IndexFunc(*all, func(s statement) bool { return s.text == text }); {
		case strings.TrimSpace(text) == "":
		case i < 0:
			*all = append(*all, statement{text, []cluster.Name{name}})
		case (*all)[i].clusters[len((*all)[i].clusters)-1] != name:
			(*all)[i].clusters = append((*all)[i].clusters, name)
		}
	}
}

// texts returns each text after the names of its clusters, or alone if it holds for all of them.
func (all statements) texts(clusters int) []string { return all.named(clusters, Some) }

func (all statements) named(clusters int, list func([]cluster.Name) string) (texts []string) {
	for _, s := range all {
		if len(s.clusters) < clusters {
			s.text = list(s.clusters) + ": " + s.text
		}
		texts = append(texts, s.text)
	}
	return texts
}
