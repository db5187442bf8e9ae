package engine

import (
	"fmt"

	"muster/internal/plan"
)

// Go lets a step run.
func Go() plan.Decision { return plan.Decision{Ruling: plan.Go} }

// Done says that a step's effect is there already.
func Done(format string, args ...any) plan.Decision {
	return plan.Decision{Ruling: plan.Done, Note: fmt.Sprintf(format, args...)}
}

// Skip says that a step is not needed.
func Skip(format string, args ...any) plan.Decision {
	return plan.Decision{Ruling: plan.Skip, Note: fmt.Sprintf(format, args...)}
}

// OutOfReach skips a step that is still needed. The run then exits 4.
func OutOfReach(format string, args ...any) plan.Decision {
	d := Skip(format, args...)
	d.Unfinished = true
	return d
}

// Refuse stops the plan. The message says what was found, and [plan.Decision.Remedy] the way out.
func Refuse(code plan.RefusalCode, format string, args ...any) plan.Decision {
	return plan.Decision{Ruling: plan.Refuse, Refusal: &plan.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// Malformed refuses a step that this release would not have planned.
func Malformed(format string, args ...any) plan.Decision {
	return Refuse(plan.RefusedWrongPlay, format, args...).Remedy(Replan)
}

// FirstRefusal returns the first decision that is not Go, or else Go.
func FirstRefusal(decisions ...plan.Decision) plan.Decision {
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
