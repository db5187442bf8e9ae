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
	return Refuse(spec.RefusedWrongPlay, format, args...).Remedy("make a new plan")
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

// Refusing puts what is refused before a refusal's reason. It leaves any other decision as it is.
func (d Decision) Refusing(format string, args ...any) Decision {
	if d.Refusal != nil {
		d.Refusal.Message = "refusing to " + fmt.Sprintf(format, args...) + ": " + d.Refusal.Message
	}
	return d
}

// Goes reports whether the step may run.
func (d Decision) Goes() bool { return d.Ruling == spec.Go }
