package engine

import (
	"slices"

	"muster/internal/plan"
)

// Foresee is the dry run of a saved plan. It judges each step on the state that the steps before it would leave, and stops
// at the first refusal.
func (s *State) Foresee(steps []plan.Step) (decisions []plan.Decision) {
	s = s.Scratch()
	for i := range steps {
		step := s.underFirstEntries(s.Rebase(steps, i))
		if step.When == plan.OnFailure {
			decisions = append(decisions, Skip("it is taken only after a failure"))
			continue
		}
		d := s.decide(step)
		// With expired certificates etcd cannot be asked until the first steps have renewed them.
		// The plan was made without that guard too, and the apply asks it in time.
		unseen := d.Ruling == plan.Refuse && d.Refusal.Code == plan.RefusedUnseen
		if unseen && step.VotersBefore == 0 && slices.ContainsFunc(decisions, plan.Decision.Goes) {
			const note = "not judged: its guard needs facts that can be read only after the earlier steps"
			decisions = append(decisions, plan.Decision{Ruling: plan.Go, Note: note})
			continue
		}
		decisions = append(decisions, d)
		if d.Ruling == plan.Refuse {
			break
		}
		if project := s.Distribution.RuleFor(step).Project; d.Goes() && project != nil {
			project(s, step)
			s = s.Recomputed()
		}
	}
	return decisions
}
