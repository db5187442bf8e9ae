package plays

import (
	"fmt"
	"strings"

	"muster/cluster"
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
	// Refusal explains Refuse.
	Refusal *Refusal
	// Args go with Go, for the actions that are a call of kubectl or that move or
	// save files. They are worked out from the fresh facts, never taken from a plan.
	Args []string
	// Routes go with Go for ActionCheckJoin and ActionJoin, and Member for ActionRemoveNewcomer.
	Routes []Route
	Member cluster.MemberID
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
	if r.contested {
		return r.refuseContested()
	}
	before := step.Before
	if step.When != "" {
		// What is owed after a failure is owed whatever has become of the membership.
		before = cluster.Identity{CA: before.CA}
	}
	drift := r.drift(before)
	switch {
	case len(drift) == 0:
		d := rule.judge(r, step)
		if d.Ruling == Go && rule.args != nil {
			d.Args = rule.args(r, step)
		}
		return d
	case len(r.drift(step.After)) == 0 && r.confirmed:
		return done("the membership is already what this step would leave")
	}
	return r.refuseDrift(drift)
}

func (r *roll) refuseContested() Decision {
	return refuse(RefusedSplit, "leave the hosts that do not belong out of the inventory",
		"refusing to change anything: %s and %s are different etcd clusters, and neither is the larger",
		hostList(r.holders), hostList(r.outsiders)).briefly()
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
	if len(planned.Members)+planned.Vacancies == 0 || len(r.members) == 0 {
		return cluster.Identity{CA: planned.CA}.Drift(cluster.Identity{CA: r.identity.CA})
	}
	return planned.Drift(r.identity)
}

// Resume finds a plan's place by observing: the index of the first step that
// was planned for the membership that the cluster has now. The steps before it
// are behind us, and it is len(steps) if all are.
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
	return 0, r.refuseDrift(r.drift(steps[0].Before)).Refusal
}

// Confirm says what of a step's effect cannot be seen yet. It is empty once
// the step has worked and the membership is what the step was to leave.
func Confirm(step Step, obs *cluster.Observation) (pending string) {
	r := callRoll(obs)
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

func proceed() Decision { return Decision{Ruling: Go} }

func done(note string) Decision { return Decision{Ruling: Done, Note: note} }

func skip(format string, args ...any) Decision {
	return Decision{Ruling: Skip, Note: fmt.Sprintf(format, args...)}
}

func refuse(code RefusalCode, remedy, format string, args ...any) Decision {
	return Decision{Ruling: Refuse, Refusal: &Refusal{Code: code, Message: fmt.Sprintf(format, args...), Remedy: remedy}}
}

func (d Decision) briefly() Decision {
	d.Patience = Brief
	return d
}
