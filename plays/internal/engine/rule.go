package engine

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/spec"
)

// A Rule is all that there is to know about an action. Judge and Op are required.
type Rule struct {
	// Judge runs the guards. It must know its own work when it sees it, and say
	// Done: that is all that a resume goes by.
	Judge func(*State, spec.Step) Decision
	// Op is the one source of what the plan shows and of what is run.
	Op func(*State, spec.Step) op.Op
	// Pending says what of the step's effect is missing, and is empty once it is all
	// there. Without it, the command's own answer is the only evidence.
	Pending func(*State, spec.Step) string
	// Failed says why the effect will never show, once that is seen. A wait then ends at once.
	Failed func(*State, spec.Step) string
	// Unobservable names the steps of which Pending can tell nothing.
	Unobservable func(spec.Step) bool
	// Project changes the state's observation into the one that the step would leave.
	Project func(*State, spec.Step)
	// Effect is for the receipt, and is worded as of the moment that the step is confirmed.
	Effect func(*State, spec.Step) string
	// Impact is what a reviewer is told of the action.
	Impact Impact
	// Within is how long the cluster may take to show the effect.
	Within op.Limit
	// Refusal is the code to report if the operation fails as a precaution.
	Refusal spec.RefusalCode
	// WhileContested permits the step on silent hosts while it is unknown which cluster
	// is the real one. It is for steps that destroy nothing, and let those hosts speak.
	WhileContested bool
	// Needs adds to what must be observed for the step.
	Needs func(spec.Step, *op.Needs)
}

// Rules are a distribution's actions.
type Rules map[spec.Action]Rule

// Add gives an action its rule.
func (rules Rules) Add(action spec.Action, rule Rule) {
	spec.Declare(action)
	rules[action] = rule
}

// Says is an Effect that is always the same.
func Says(text string) func(*State, spec.Step) string {
	return func(*State, spec.Step) string { return text }
}

// Waiting completes the rule of an action that sends no command, and only waits for its Pending.
func Waiting(wait op.Wait, rule Rule) Rule {
	rule.Op = func(*State, spec.Step) op.Op { return wait }
	rule.Impact.waits = true
	rule.Judge = func(s *State, step spec.Step) Decision {
		if rule.Pending(s, step) == "" {
			return Done("there is nothing left to wait for")
		}
		return Go()
	}
	return rule
}

// Behind returns the rule with another guard in front of its own.
func (r Rule) Behind(guard func(*State, spec.Step) Decision) Rule {
	judge := r.Judge
	r.Judge = func(s *State, step spec.Step) Decision {
		if d := guard(s, step); !d.Goes() {
			return d
		}
		return judge(s, step)
	}
	return r
}

// Describe words a step for a refusal: "refusing to " comes before it.
func Describe(step spec.Step) string { return "take the step " + string(step.Action) }

// NeedsOf says what must be observed for a step. That is asked before any
// cluster is seen, so every distribution has its say.
func (all Distributions) NeedsOf(step spec.Step) op.Needs {
	needs := op.Needs{Hosts: append([]cluster.HostID{step.Host}, step.Awaits...)}
	if step.Helper != "" {
		needs.Hosts = append(needs.Hosts, step.Helper)
	}
	for _, d := range all {
		if d.Needs != nil {
			d.Needs(step, &needs)
		}
		if add := d.Rules[step.Action].Needs; add != nil {
			add(step, &needs)
		}
	}
	return needs
}
