package plays

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
)

// Ruling is what to do with a step.
type Ruling string

// The rulings.
const (
	// Go: run the step.
	Go Ruling = "go"
	// Done: its effect is there already.
	Done Ruling = "done"
	// Skip: it is not needed or is out of reach, and the plan can go on.
	Skip Ruling = "skip"
	// Refuse: the plan must stop.
	Refuse Ruling = "refuse"
)

// Patience is how long a Skip or a Refuse may take to clear by itself.
type Patience int

// The degrees of patience.
const (
	// Final will not clear.
	Final Patience = iota
	// Brief may be the wake of the step before, such as an election.
	Brief
	// Starting lasts while a controller starts.
	Starting
)

// Decision is a guard's answer.
type Decision struct {
	Ruling   Ruling
	Patience Patience
	// Note explains Done and Skip.
	Note string
	// Unfinished goes with Skip if the step is still needed, and is only out of reach.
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

// Judge decides on fresh facts whether a step may run. It trusts nothing in
// the step but what the step asks for.
func Judge(step Step, obs *cluster.Observation) Decision {
	return callRoll(obs).judge(step)
}

func (r *roll) judge(step Step) Decision {
	rule, ok := ruleFor(step.Action)
	if !ok {
		return refuse(RefusedWrongPlay, "use the release of muster that made the plan", "unknown action %q", step.Action)
	}
	// Starting a stopped etcd destroys nothing, and is how it gets to say which cluster it is.
	if r.contested && (step.Action != ActionStart && step.Action != ActionAwaitMembers || !r.groups[0].silent()) {
		return r.refuseContested()
	}
	step = r.resolved(step)
	before := step.Before
	if step.When != "" {
		// What is owed after a failure is owed whatever has become of the membership.
		before = cluster.Identity{CA: before.CA}
	}
	if drift := r.drift(before); len(drift) > 0 && (!r.confirmed || len(r.drift(step.After)) > 0) {
		return r.refuseDrift(drift)
	}
	d := rule.judge(r, step)
	if d.Ruling == Go && rule.args != nil {
		d.Args = rule.args(r, step)
	}
	return d
}

func (r *roll) refuseContested() Decision {
	remedy := "leave the hosts that do not belong out of the inventory"
	if down := r.etcdDown(); len(down) > 0 && r.groups[0].silent() {
		remedy = fmt.Sprintf("start etcd on %s, or %s", hostList(down), remedy)
	}
	return refuse(RefusedSplit, remedy, "refusing to change anything: %s", r.describeContest()).briefly()
}

func (r *roll) refuseDrift(drift []string) Decision {
	if len(r.holders) == 0 {
		return refuse(RefusedUnseen, "run `muster audit` to see why", "no controller with this cluster's data could be read").briefly()
	}
	return refuse(RefusedDrift, "make a new plan", "the cluster is not as planned: %s", strings.Join(drift, "; ")).briefly()
}

// drift compares the cluster with a planned identity. Where either has no
// member list, because no etcd runs, the CA has to do; the only steps whose
// guards pass without a list are those that start a stopped etcd.
func (r *roll) drift(planned cluster.Identity) []string {
	// Which CA of a bundle comes first differs from host to host during a rotation.
	if slices.ContainsFunc(r.holders, func(h *cluster.Host) bool { return trusts(h, planned.CA) }) {
		planned.CA = r.identity.CA
	}
	if len(planned.Members)+planned.Vacancies == 0 || len(r.members) == 0 {
		return cluster.Identity{CA: planned.CA}.Drift(cluster.Identity{CA: r.identity.CA})
	}
	return planned.Drift(r.identity)
}

// Resume finds a plan's place by observing: the index of the first step that
// was planned for the membership that the cluster has now. It is len(steps) if
// that is the membership which the plan leaves.
//
// The steps before that index are not done for that reason: someone else may
// have changed the membership. Pass each step through [Rebase], and judge it.
func Resume(steps []Step, obs *cluster.Observation) (int, *Refusal) {
	r := callRoll(obs)
	for i, step := range steps {
		if step.When == "" && len(r.drift(step.Before)) == 0 {
			return i, nil
		}
	}
	if len(steps) == 0 || r.confirmed && len(r.drift(steps[len(steps)-1].After)) == 0 {
		return len(steps), nil
	}
	if r.contested {
		return 0, r.refuseContested().Refusal
	}
	return 0, r.refuseDrift(r.drift(steps[0].Before)).Refusal
}

// Rebase returns steps[i], ready for [Judge] and [Confirm]. If the membership is
// already one that the plan has further on, the step expects that one instead.
//
// Take a plan that starts a stopped voter (1, 2) and removes a learner (3, 4).
// If someone removes the learner by hand, the membership is that of the plan's
// end. Steps 3 and 4 then find the learner gone, and step 1 still finds its voter down.
func Rebase(steps []Step, i int, obs *cluster.Observation) Step {
	step := steps[i]
	if first, refusal := Resume(steps, obs); refusal == nil && first > i {
		step.Before = steps[len(steps)-1].After
		if first < len(steps) {
			step.Before = steps[first].Before
		}
		step.After = step.Before
	}
	return step
}

// Confirm says what of a step's effect cannot be seen yet. It is empty once
// the step has worked and the membership is what the step was to leave.
func Confirm(step Step, obs *cluster.Observation) (pending string) {
	r := callRoll(obs)
	step = r.resolved(step)
	if rule, _ := ruleFor(step.Action); rule.pending != nil {
		if pending := rule.pending(r, step); pending != "" {
			return pending
		}
	}
	if step.When != "" {
		return ""
	}
	return strings.Join(r.drift(step.After), "; ")
}

// NeedsOf says what must be observed for a step to be judged.
func NeedsOf(Step) op.Needs { return op.Needs{} }

func proceed() Decision { return Decision{Ruling: Go} }

func done(note string) Decision { return Decision{Ruling: Done, Note: note} }

func skip(format string, args ...any) Decision {
	return Decision{Ruling: Skip, Note: fmt.Sprintf(format, args...)}
}

func refuse(code RefusalCode, remedy, format string, args ...any) Decision {
	return Decision{Ruling: Refuse, Refusal: &Refusal{Code: code, Message: fmt.Sprintf(format, args...), Remedy: remedy}}
}

// outOfReach skips a step that is still needed.
func outOfReach(format string, args ...any) Decision {
	d := skip(format, args...)
	d.Unfinished = true
	return d
}

// prefixed puts what is refused before a guard's reason.
func (d Decision) prefixed(format string, args ...any) Decision {
	if d.Refusal != nil {
		d.Refusal.Message = fmt.Sprintf(format, args...) + ": " + d.Refusal.Message
	}
	return d
}

func (d Decision) briefly() Decision {
	d.Patience = Brief
	return d
}
