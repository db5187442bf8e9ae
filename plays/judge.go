package plays

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// Ruling is what to do with a step.
type Ruling = spec.Ruling

// The rulings.
const (
	// Go: run the step.
	Go Ruling = spec.Go
	// Done: its effect is there already.
	Done Ruling = spec.Done
	// Skip: it is not needed or is out of reach, and the plan can go on.
	Skip Ruling = spec.Skip
	// Refuse: the plan must stop.
	Refuse Ruling = spec.Refuse
)

// Patience is how long a Skip or a Refuse may take to clear by itself.
type Patience = spec.Patience

// The degrees of patience.
const (
	// Final will not clear.
	Final Patience = spec.Final
	// Brief may be an after-effect of the step before, such as an election.
	Brief Patience = spec.Brief
	// Starting lasts while a controller starts.
	Starting Patience = spec.Starting
)

// Decision is a guard's answer.
type Decision struct {
	Ruling   Ruling
	Patience Patience
	// Note explains Done and Skip.
	Note string
	// Unfinished goes with Skip if the step is still needed, and is only out of reach.
	// It goes with Refuse if an earlier run of the same plan may be the cause.
	Unfinished bool
	// Refusal explains Refuse.
	Refusal *Refusal
	// Args go with Go, for the actions that are a call of kubectl or that move or
	// save files. They are worked out from the fresh facts, never taken from a plan.
	Args []string
	// Routes go with Go for ActionCheckJoin and ActionJoin, and Member for ActionRemoveNewcomer.
	Routes []Route
	Member cluster.MemberID
	// Order goes with Go, and is what muster's own executor carries out.
	Order op.Order
}

// A Route is a connection that a join will need: From a host to a URL. Listening
// is set if something must answer there. Otherwise a refusal by the far host will
// do, since it shows that packets get there.
type Route = op.Route

// Judge decides on fresh facts whether a step may run. It trusts nothing in
// the step but what the step asks for.
func Judge(step Step, obs *cluster.Observation) Decision {
	d, order := distributions.StateOf(obs).Judge(step)
	decision := decisionOf(d)
	decision.Order = order
	decision.spellOut(order.Op)
	return decision
}

func decisionOf(d engine.Decision) Decision {
	return Decision{Ruling: d.Ruling, Patience: d.Patience, Note: d.Note, Unfinished: d.Unfinished, Refusal: d.Refusal}
}

// spellOut fills in the fields for programs that call the methods of hostops.Changer themselves.
func (d *Decision) spellOut(o op.Op) {
	switch o := o.(type) {
	case op.CallAPI:
		d.Args = o.Args
	case op.Manage:
		d.Args = o.Args
	case op.Drain:
		d.Args = o.Args()
	case op.SetAside:
		d.Args = o.Paths
	case op.SetHostname:
		d.Args = o.SetAside
	case op.CheckJoin:
		d.Routes = o.Routes
	case op.Join:
		d.Routes = o.Routes
	case op.RemoveMember:
		d.Member = o.ID
	}
}

// Resume finds a plan's place by observing: the index of the first step that
// was planned for the membership that the cluster has now. It is len(steps) if
// that is the membership which the plan leaves.
//
// The steps before that index are not done for that reason: someone else may
// have changed the membership. Pass each step through [Rebase], and judge it.
func Resume(steps []Step, obs *cluster.Observation) (int, *Refusal) {
	return distributions.StateOf(obs).Resume(steps)
}

// Rebase returns steps[i], ready for [Judge] and [Confirm]. If the membership is
// already one that the plan has further on, the step expects that one instead.
func Rebase(steps []Step, i int, obs *cluster.Observation) Step {
	return distributions.StateOf(obs).Rebase(steps, i)
}

// Foresee says what [Judge] would decide for each step in its turn, if the steps before it
// worked and nothing else happened. It ends at the first refusal, and gives no orders.
func Foresee(steps []Step, obs *cluster.Observation) (decisions []Decision) {
	for _, d := range distributions.StateOf(obs).Foresee(steps) {
		decisions = append(decisions, decisionOf(d))
	}
	return decisions
}

// Confirm says what of a step's effect cannot be seen yet. It is empty once
// the step has worked and the membership is what the step was to leave.
func Confirm(step Step, obs *cluster.Observation) (pending string) {
	return distributions.StateOf(obs).Confirm(step)
}

// Failed says why it is of no use to wait for [Confirm], as when k0s exits at
// every start. It is empty for as long as the step may still work.
func Failed(step Step, obs *cluster.Observation) (reason string) {
	return distributions.StateOf(obs).Failed(step)
}

// NeedsOf says what must be observed for a step to be judged.
func NeedsOf(step Step) op.Needs { return distributions.NeedsOf(step) }
