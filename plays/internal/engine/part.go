package engine

import (
	"cmp"
	"fmt"
	"slices"

	"muster/internal/plan"
)

// A Part is the checks, rules and plays that the files of one package declare, each from its init.
// Declaring one twice panics, and so fails every test.
type Part struct {
	Checks []Check
	Plays  map[plan.Play]PlanFunc
	rules  map[ruleKey]Rule
}

type ruleKey struct {
	kind   plan.StepKind
	action plan.Action
}

// Combine returns a new part with all that the others have.
func Combine(parts ...*Part) *Part {
	all := &Part{Plays: map[plan.Play]PlanFunc{}, rules: map[ruleKey]Rule{}}
	for _, part := range parts {
		all.AddChecks(part.Checks...)
		for play, planned := range part.Plays {
			all.AddPlay(play, planned)
		}
		for key, rule := range part.rules {
			all.AddRule(key.action, rule, key.kind)
		}
	}
	return all
}

// NewPart returns an empty part.
func NewPart() *Part { return Combine() }

// AddChecks keeps the checks in the order of their ranks, so that no result depends on the names of files.
func (p *Part) AddChecks(checks ...Check) {
	for _, c := range checks {
		if slices.ContainsFunc(p.Checks, func(known Check) bool { return known.Code == c.Code }) {
			panic(fmt.Sprintf("%s has two checks", c.Code))
		}
		p.Checks = append(p.Checks, c)
	}
	slices.SortStableFunc(p.Checks, func(a, b Check) int { return cmp.Compare(a.Rank, b.Rank) })
}

// AddPlay gives a play the function that plans it.
func (p *Part) AddPlay(play plan.Play, planned PlanFunc) {
	if p.Plays[play] != nil {
		panic(fmt.Sprintf("%s has two functions", play))
	}
	p.Plays[play] = planned
}

// AddRule gives an action its rule in steps of the given kinds, or else in plain steps.
func (p *Part) AddRule(action plan.Action, rule Rule, kinds ...plan.StepKind) {
	if len(kinds) == 0 {
		kinds = []plan.StepKind{plan.PlainStep}
	}
	for _, kind := range kinds {
		if _, taken := p.rules[ruleKey{kind, action}]; taken {
			panic(fmt.Sprintf("%s has two rules in %s steps", action, kind))
		}
		p.rules[ruleKey{kind, action}] = rule
	}
}

// RuleFor returns the step's rule. That has no Judge if the part has no such step.
func (p *Part) RuleFor(step plan.Step) Rule { return p.rules[ruleKey{step.Kind(), step.Action}] }

// Knows reports whether any distribution has a rule for the action.
func (all Distributions) Knows(action plan.Action) bool {
	for _, d := range all {
		for key := range d.rules {
			if key.action == action {
				return true
			}
		}
	}
	return false
}
