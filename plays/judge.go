package plays

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

// Judge decides on fresh facts whether a step may run. It trusts nothing in
// the step but what the step asks for.
func Judge(step plan.Step, obs *cluster.Observation) plan.Decision {
	return distributions.StateOf(obs).Judge(step)
}

// Resume finds a plan's place by observing: the index of the first step that
// was planned for the membership that the cluster has now. It is len(steps) if
// that is the membership which the plan leaves.
//
// The steps before that index are not done for that reason: someone else may
// have changed the membership. Pass each step through [Rebase], and judge it.
func Resume(steps []plan.Step, obs *cluster.Observation) (int, *plan.Refusal) {
	return distributions.StateOf(obs).Resume(steps)
}

// Rebase returns steps[i], ready for [Judge] and [Confirm]. If the membership is
// already one that the plan has further on, the step expects that one instead.
func Rebase(steps []plan.Step, i int, obs *cluster.Observation) plan.Step {
	return distributions.StateOf(obs).Rebase(steps, i)
}

// Foresee says what [Judge] would decide for each step, if the steps before it
// worked and nothing else happened. It ends at the first refusal, and gives no orders.
func Foresee(steps []plan.Step, obs *cluster.Observation) []plan.Decision {
	return distributions.StateOf(obs).Foresee(steps)
}

// Confirm says what of a step's effect cannot be seen yet. It is empty once
// the step has worked and the membership is what the step was to leave.
func Confirm(step plan.Step, obs *cluster.Observation) (pending string) {
	return distributions.StateOf(obs).Confirm(step)
}

// Failed says why it is of no use to wait for [Confirm], as when k0s exits at
// every start. It is empty for as long as the step may still work.
func Failed(step plan.Step, obs *cluster.Observation) (reason string) {
	return distributions.StateOf(obs).Failed(step)
}

// WayOut says what a person can do after the step has failed. It is zero if that is only to apply the plan again.
func WayOut(step plan.Step, obs *cluster.Observation) plan.WayOut {
	return distributions.StateOf(obs).WayOut(step)
}

// NeedsOf says what must be observed for a step to be judged.
func NeedsOf(step plan.Step) op.Needs { return distributions.NeedsOf(step) }

// Knows reports whether this release can carry the action out.
func Knows(action plan.Action) bool { return distributions.Knows(action) }
