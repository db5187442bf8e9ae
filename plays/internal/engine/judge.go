package engine

import (
	"fmt"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/view"
)

// Judge decides whether a step may run, and with Go gives the order for it.
func (s *State) Judge(step plan.Step) plan.Decision {
	step = s.underFirstEntries(step)
	d := s.decide(step)
	if !d.Goes() {
		return d
	}
	rule := s.Distribution.RuleFor(step)
	d.Order = op.Order{
		Op:         rule.Op(s, step),
		Within:     rule.Within,
		Observable: rule.Pending != nil && (rule.Unobservable == nil || !rule.Unobservable(step)),
		Refusal:    string(rule.Refusal),
	}
	if rule.Effect != nil {
		d.Order.Effect = rule.Effect(s, step)
	}
	return d
}

func (s *State) decide(step plan.Step) plan.Decision {
	rule := s.Distribution.RuleFor(step)
	if rule.Judge == nil && !s.all.Knows(step.Action) {
		return Refuse(plan.RefusedWrongPlay, "unknown action %q", step.Action).Remedy("use the release of muster that made the plan")
	}
	// A clean-up only undoes what muster has done, and is due on any release.
	if d := s.supported(); !d.Goes() && step.When == "" {
		return d
	}
	if rule.Rebuilds {
		return rule.Judge(s, step)
	}
	if rule.Moot != nil && rule.Moot(s, step) != "" {
		return Done("%s", rule.Moot(s, step))
	}
	if s.Contested && (!rule.WhileContested || !s.StartsMaySettle()) {
		return s.refuseContested()
	}
	before := step.Before
	if step.When != "" {
		// A clean-up is due whatever has become of the membership.
		before = cluster.Identity{CA: before.CA}
	}
	if drift := s.drift(before); len(drift) > 0 && !s.hasReached(step.After) {
		return s.refuseDrift(drift)
	}
	if rule.Judge == nil {
		return Malformed("refusing to %s on %s", Describe(step), s.Distribution.Name)
	}
	return rule.Judge(s, step)
}

// Confirm says what of a step's effect cannot be seen yet. It is empty once the
// step has worked and the membership is what the step was to leave.
func (s *State) Confirm(step plan.Step) string {
	step = s.underFirstEntries(step)
	rule := s.Distribution.RuleFor(step)
	if rule.Judge == nil && s.all.Knows(step.Action) {
		return "no controller of the planned cluster can be read"
	}
	if rule.Pending != nil {
		if pending := rule.Pending(s, step); pending != "" {
			return pending
		}
	}
	if step.When != "" || rule.Rebuilds {
		return ""
	}
	return strings.Join(s.drift(step.After), "; ")
}

// Failed says why it is of no use to wait for a step's effect, or is empty.
func (s *State) Failed(step plan.Step) string {
	if failed := s.Distribution.RuleFor(step).Failed; failed != nil {
		return failed(s, s.underFirstEntries(step))
	}
	return ""
}

// WayOut is zero if there is none but to apply the plan again.
func (s *State) WayOut(step plan.Step) plan.WayOut {
	if wayOut := s.Distribution.RuleFor(step).WayOut; wayOut != nil {
		return wayOut(s, s.underFirstEntries(step))
	}
	return plan.WayOut{}
}

// underFirstEntries names every host of a step by its first entry. A plan has an
// alias if the first entry was out of reach when the plan was made.
func (s *State) underFirstEntries(step plan.Step) plan.Step { return step.WithHosts(s.FirstEntry) }

func (s *State) refuseContested() plan.Decision {
	remedy := CorrectInventory
	if s.Rival() != nil && len(s.EtcdDown()) > 0 {
		remedy = "`muster audit` says how to settle that"
	} else if down := s.EtcdDown(); len(down) > 0 && s.StartsMaySettle() {
		remedy = fmt.Sprintf("start etcd on %s, or %s", view.HostList(down), remedy)
	}
	if s.Loss().OfMajority() {
		remedy = "no start can help, and `muster audit` says how to recover"
	}
	return Refuse(plan.RefusedSplit, "refusing to change anything: %s", s.DescribeContest()).Remedy("%s", remedy).MayClear()
}
