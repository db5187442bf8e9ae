package engine

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

// A Guard decides whether a step may run.
type Guard = func(*State, plan.Step) plan.Decision

// A Rule is all that there is to know about an action. Judge and Op are required.
type Rule struct {
	// Judge runs the guards. It must return Done if the step's effect is there already, since a resume has nothing else to
	// go by.
	Judge Guard
	// Op is the one source of what the plan shows and of what is run.
	Op func(*State, plan.Step) op.Op
	// Pending says what of the step's effect is missing, and is empty once it is all
	// there. Without it, the command's own answer is the only evidence.
	Pending func(*State, plan.Step) string
	// Failed says why the effect will never show, once that is seen. A wait then ends at once.
	Failed func(*State, plan.Step) string
	// WayOut is asked once the step has failed or was refused.
	WayOut func(*State, plan.Step) plan.WayOut
	// Unobservable names the steps of which Pending can tell nothing.
	Unobservable func(plan.Step) bool
	// Project changes the state's observation into the one that the step would leave.
	Project func(*State, plan.Step)
	// Effect is for the receipt, and is worded as of the moment that the step is confirmed.
	Effect func(*State, plan.Step) string
	// Note is what else a reviewer is told of the step, or is empty.
	Note func(*State, plan.Step) string
	// Impact is what a reviewer is told of the action.
	Impact Impact
	// Within is how long the cluster may take to show the effect.
	Within op.Limit
	// Refusal is the code to report if the operation fails as a precaution.
	Refusal plan.RefusalCode
	// WhileContested permits the step while it is unknown which of several clusters is the real one. It is for steps that
	// destroy nothing, and that start a stopped etcd so that it can report its member list.
	WhileContested bool
	// Rebuilds marks a step that replaces the cluster by a new one. No membership is expected
	// of it, and the cluster may be contested. Its Judge must guard against both by itself.
	Rebuilds bool
	// Moot says why there is nothing to do, whatever the membership is by now, or is empty. It is asked before any guard.
	Moot func(*State, plan.Step) string
	// Needs adds to what must be observed for the step.
	Needs func(plan.Step, *op.Needs)
}

// Says is an Effect that is always the same.
func Says(text string) func(*State, plan.Step) string {
	return func(*State, plan.Step) string { return text }
}

// Waiting completes the rule of an action that sends no command, and only waits for its Pending.
func Waiting(wait op.Wait, rule Rule) Rule {
	rule.Op = func(*State, plan.Step) op.Op { return wait }
	rule.Impact.waits = true
	rule.Judge = func(s *State, step plan.Step) plan.Decision {
		if rule.Pending(s, step) == "" {
			return Done("there is nothing left to wait for")
		}
		return Go()
	}
	return rule
}

// Behind returns the rule with another guard in front of its own.
func (r Rule) Behind(guard Guard) Rule {
	judge := r.Judge
	r.Judge = func(s *State, step plan.Step) plan.Decision {
		if d := guard(s, step); !d.Goes() {
			return d
		}
		return judge(s, step)
	}
	return r
}

// Describe words a step for a refusal: "refusing to " comes before it.
func Describe(step plan.Step) string { return "take the step " + string(step.Action) }

// NeedsOf says what must be observed for a step. It is called before the cluster's distribution is known, so it combines the
// needs of all of them.
func (all Distributions) NeedsOf(step plan.Step) op.Needs {
	needs := op.Needs{Hosts: append([]cluster.HostID{step.Host}, step.Awaits...)}
	if step.Helper != "" {
		needs.Hosts = append(needs.Hosts, step.Helper)
	}
	for _, d := range all {
		if add := d.RuleFor(step).Needs; add != nil {
			add(step, &needs)
		}
	}
	return needs
}

// AlsoNeeding returns the rule with more needs beside its own.
func (r Rule) AlsoNeeding(add func(plan.Step, *op.Needs)) Rule {
	own := r.Needs
	r.Needs = func(step plan.Step, needs *op.Needs) {
		add(step, needs)
		if own != nil {
			own(step, needs)
		}
	}
	return r
}
