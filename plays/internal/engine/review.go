package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

// moment is about what it takes to send a command and to confirm its effect.
const moment = time.Second

func (s *State) plannedHosts(steps []plan.Step) (hosts []plan.PlannedHost) {
	for i := range s.Obs.Hosts {
		h := &s.Obs.Hosts[i]
		if s.Worker(h.ID) != nil {
			continue
		}
		concerns := func(step plan.Step) bool {
			m := s.Member(step.MemberID)
			return slices.Contains(step.Hosts(), h.ID) || slices.Contains(step.Awaits, h.ID) || m != nil && m.Host == h
		}
		if slices.ContainsFunc(steps, concerns) {
			workloads := h.K0s.Workloads || h.Distribution == cluster.Kubeadm
			hosts = append(hosts, plan.PlannedHost{ID: h.ID, Hostname: h.Hostname, Workloads: workloads})
		}
	}
	for _, w := range s.Workers() {
		if slices.ContainsFunc(steps, func(step plan.Step) bool { return slices.Contains(step.Hosts(), w.ID) }) {
			hosts = append(hosts, plan.PlannedHost{ID: w.ID, Hostname: w.Hostname})
		}
	}
	return hosts
}

// Review needs nothing but the plan, so it works for any stored one.
func (all Distributions) Review(p plan.ClusterPlan) plan.Review {
	rules := all.rulesOf(p)
	// The steps for a failure are not what is being approved, and each only undoes a step before it.
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(step plan.Step) bool { return step.When == plan.OnFailure })
	review := plan.Review{API: reviewAPI(steps, rules, p.Memberless), Workloads: reviewWorkloads(steps, rules, p.Hosts)}
	var before, after remarks
	for _, step := range steps {
		impact := rules.RuleFor(step).Impact
		if impact.Loses != nil {
			review.DataLost = impact.Loses(step)
		}
		review.Takes += max(impact.Takes, moment)
		if impact.Guessed {
			review.Guessed += impact.Takes
		}
		if impact.Final && review.Irreversible == 0 {
			review.Irreversible = step.ID
		}
		if review.Irreversible == 0 {
			before.add(step, impact.WayBack)
		} else {
			after.add(step, impact.WayBack)
		}
	}
	review.WayBack = before.sentences()
	slices.Reverse(review.WayBack)
	review.WayBackAfter = after.sentences()
	return review
}

// rulesOf takes the first distribution that has every action, if the plan names none.
func (all Distributions) rulesOf(p plan.ClusterPlan) *Part {
	for _, d := range all {
		lacks := func(step plan.Step) bool { return d.RuleFor(step).Judge == nil }
		if d.Name == p.Distribution || p.Distribution == "" && !slices.ContainsFunc(p.Steps, lacks) {
			return d.Part
		}
	}
	return NewPart()
}

func reviewAPI(steps []plan.Step, rules *Part, memberless bool) string {
	var out, stops remarks
	for _, step := range steps {
		switch {
		case step.Outage && (memberless || step.Kind() == plan.DatabaseStep):
			out.add(step, "no controller serves")
		case step.Outage:
			out.add(step, "etcd has no quorum")
		case rules.RuleFor(step).Impact.Stops || step.Reboot:
			stops.add(step, "one controller does not answer, and its clients must move to another")
		}
	}
	switch {
	case len(steps) > 0 && steps[0].Tolerates != nil && *steps[0].Tolerates == noQuorum && !steps[0].Outage:
		return "Out already, since etcd has no quorum."
	case len(out) > 0:
		return "INTERRUPTED. " + out.String()
	case len(steps) > 0 && steps[0].VotersBefore == 0 && !memberless:
		return "It may be out already, since no etcd gave its members."
	case len(stops) > 0:
		return "Not interrupted. " + stops.String()
	}
	return "Not interrupted."
}

func reviewWorkloads(steps []plan.Step, rules *Part, hosts []plan.PlannedHost) string {
	var certain, possible remarks
	for _, step := range steps {
		pods := rules.RuleFor(step).Impact.Pods
		isWorker := func(h plan.PlannedHost) bool { return h.ID == step.Host && h.Workloads }
		switch impact := rules.RuleFor(step).Impact; {
		case impact.AllPods != nil && impact.AllPods(step) != "":
			certain.add(step, impact.AllPods(step))
		case step.Reboot && step.Kind() == plan.PlainStep:
			certain.add(step, "the node may reboot: "+PodsAreEvicted)
		case pods == "":
		case step.Resource.Kind == cluster.KindNode || slices.ContainsFunc(hosts, isWorker):
			certain.add(step, "on the controller that is also a worker, "+pods)
		case len(hosts) == 0:
			possible.add(step, "if the controller is also a worker, "+pods)
		}
	}
	return cmp.Or(append(certain, possible...).String(), "Not interrupted.")
}

// remarks are texts, each with the steps that it holds for.
type remarks []remark

type remark struct {
	text  string
	steps []plan.StepID
}

func (all *remarks) add(step plan.Step, text string) {
	if text == "" {
		return
	}
	i := slices.IndexFunc(*all, func(r remark) bool { return r.text == text })
	if i < 0 {
		i = len(*all)
		*all = append(*all, remark{text: text})
	}
	(*all)[i].steps = append((*all)[i].steps, step.ID)
}

func (all remarks) String() string { return strings.Join(all.sentences(), " ") }

func (all remarks) sentences() []string {
	sentences := make([]string, len(all))
	for i, r := range all {
		noun := "Step"
		if len(r.steps) > 1 {
			noun = "Steps"
		}
		sentences[i] = fmt.Sprintf("%s %s: %s.", noun, plan.Ranges(r.steps), r.text)
	}
	return sentences
}
