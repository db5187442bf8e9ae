package plan

import (
	"fmt"

	"muster/cluster"
	"muster/internal/op"
)

// A Decision is a guard's answer.
type Decision struct {
	Ruling   Ruling
	Patience Patience
	// Note explains Done and Skip.
	Note string
	// Unfinished is set with Skip if the step is still needed, and is only out of reach.
	// [Decision.Midway] sets it with Refuse.
	Unfinished bool
	// Refusal explains Refuse.
	Refusal *Refusal
	// Order goes with Go when a step is judged on a real cluster. The executor carries it out.
	Order op.Order
}

// Remedy says what a person can do about a refusal.
func (d Decision) Remedy(format string, args ...any) Decision {
	d.Refusal.Remedy = fmt.Sprintf(format, args...)
	return d
}

// MayClear has the executor ask again for some seconds, since an election or the
// step before may be the cause.
func (d Decision) MayClear() Decision {
	d.Patience = Brief
	return d
}

// MayClearAfterStart has the executor ask again for as long as a controller takes to start.
func (d Decision) MayClearAfterStart() Decision {
	d.Patience = Starting
	return d
}

// Midway marks a refusal that an earlier run of the same plan may have caused. The cluster then counts as failed, so that a
// resumed rollout does not do the same harm to the next cluster.
func (d Decision) Midway() Decision {
	d.Unfinished = d.Ruling == Refuse
	return d
}

// Refusing puts "refusing to ACTION: " before a refusal's message. It leaves any other decision as it is.
func (d Decision) Refusing(format string, args ...any) Decision {
	if d.Refusal != nil {
		d.Refusal.Message = "refusing to " + fmt.Sprintf(format, args...) + ": " + d.Refusal.Message
	}
	return d
}

// OnHost puts "on HOST, " before a refusal's message. It leaves any other decision as it is.
func (d Decision) OnHost(host cluster.HostID) Decision {
	if d.Refusal != nil {
		d.Refusal.Message = "on " + string(host) + ", " + d.Refusal.Message
	}
	return d
}

// Goes reports whether the step may run.
func (d Decision) Goes() bool { return d.Ruling == Go }

// A WayOut is what a person can do after a step has failed, if applying the plan again would not help.
type WayOut struct {
	ToDo []string
	// Command is a muster command, less the inventory flags.
	Command string
}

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
	// Brief may be an after-effect of the step before, such as an election.
	Brief
	// Starting lasts while a controller starts.
	Starting
)
