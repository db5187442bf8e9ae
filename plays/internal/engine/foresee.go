package engine

import (
	"slices"

	"muster/plays/internal/spec"
)

// Foresee is the dry run of a saved plan. It judges each step on the state that the steps before it would leave, and stops
// at the first refusal.
func (s *State) Foresee(steps []spec.Step) (decisions []Decision) {
	s = s.Scratch()
	for i := range steps {
		step := s.underFirstEntries(s.Rebase(steps, i))
		if step.When == spec.OnFailure {
			decisions = append(decisions, Skip("it is taken only after a failure"))
			continue
		}
		d := s.decide(step)
		// With expired certificates etcd cannot be asked until the first steps have renewed them.
		// The plan was made without that guard too, and the apply asks it in time.
		unseen := d.Ruling == spec.Refuse && d.Refusal.Code == spec.RefusedUnseen
		if unseen && step.VotersBefore == 0 && slices.ContainsFunc(decisions, Decision.Goes) {
			const note = "not judged: its guard needs facts that can be read only after the earlier steps"
			decisions = append(decisions, Decision{Ruling: spec.Go, Note: note})
			continue
		}
		decisions = append(decisions, d)
		if d.Ruling == spec.Refuse {
			break
		}
		if project := s.Distribution.Rules.For(step).Project; d.Goes() && project != nil {
			project(s, step)
			s = s.Recomputed()
		}
	}
	return decisions
}
