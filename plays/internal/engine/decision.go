package engine

import (
	"fmt"

	"muster/plays/internal/spec"
)

// A Decision is a guard's answer.
type Decision struct {
	Ruling   spec.Ruling
	Patience spec.Patience
	// Note explains Done and Skip.
	Note string
	// Unfinished goes with Skip if the step is still needed, and is only out of reach.
	// With Refuse, see [Decision.Midway].
	Unfinished bool
	Refusal    *spec.Refusal
}

// Go lets a step run.
func Go() Decision { return Decision{Ruling: spec.Go} }

// Done says that a step's effect is there already.
func Done(format string, args ...any) Decision {
	return Decision{Ruling: spec.Done, Note: fmt.Sprintf(format, args...)}
}

// Skip says that a step is not needed.
func Skip(format string, args ...any) Decision {
	return Decision{Ruling: spec.Skip, Note: fmt.Sprintf(format, args...)}
}

// OutOfReach skips a step that is still needed. The run then exits 4.
func OutOfReach(format string, args ...any) Decision {
	d := Skip(format, args...)
	d.Unfinished = true
	return d
}

// Refuse stops the plan. The message says what was found, and [Decision.Remedy] the way out.
func Refuse(code spec.RefusalCode, format string, args ...any) Decision {
	return Decision{Ruling: spec.Refuse, Refusal: &spec.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// Malformed refuses a step that this release would not have planned.
func Malformed(format string, args ...any) Decision {
	return Refuse(spec.RefusedWrongPlay, format, args...).Remedy(Replan)
}

// Remedy says what a person can do about a refusal.
func (d Decision) Remedy(format string, args ...any) Decision {
	d.Refusal.Remedy = fmt.Sprintf(format, args...)
	return d
}

// MayClear has the executor ask again for some seconds, since an election or the
// step before may be the cause.
func (d Decision) MayClear() Decision {
	d.Patience = spec.Brief
	return d
}

// MayClearAfterStart has the executor ask again for as long as a controller takes to start.
func (d Decision) MayClearAfterStart() Decision {
	d.Patience = spec.Starting
	return d
}

// Midway marks a refusal that an earlier run of the same plan may have caused. The cluster then counts as failed, so that a
// resumed rollout does not do the same harm to the next cluster.
func (d Decision) Midway() Decision {
	d.Unfinished = d.Ruling == spec.Refuse
	return d
}

// Refusing puts "refusing to ACTION: " before a refusal's message. It leaves any other decision as it is.
func (d Decision) Refusing(format string, args ...any) Decision {
	if d.Refusal != nil {
		d.Refusal.Message = "refusing to " + fmt.Sprintf(format, args...) + ": " + d.Refusal.Message
	}
	return d
}

// Goes reports whether the step may run.
func (d Decision) Goes() bool { return d.Ruling == spec.Go }

// FirstRefusal returns the first decision that is not Go, or else Go.
func FirstRefusal(decisions ...Decision) Decision {
	for _, d := range decisions {
		if !d.Goes() {
			return d
		}
	}
	return Go()
}

// Remedies that many guards give.
const (
	SeeAudit         = "run `muster audit` to see why"
	Replan           = "make a new plan"
	RestoreQuorum    = "restore quorum first"
	BringVoterBack   = "bring that voter back, or make a new plan"
	AllowOutage      = "pass --allow-outage to accept some seconds without the Kubernetes API"
	PlanLive         = "plan on the cluster itself, and not on a file that an older muster saved"
	CorrectInventory = "leave the hosts that do not belong out of the inventory"
)
