package engine

import (
	"fmt"

	"muster/internal/plan"
)

// Upgrade says whether an upgrade to the target versions is due and can be judged. The findings say whether it is blocked.
type Upgrade struct {
	// NotDue is set if no target lies ahead of the cluster, so that nothing can block it.
	NotDue bool
	// Unknown is set if a rule could not be applied. Note says why.
	Unknown bool
	Note    string
}

// Upgrade may be asked only of a state that has targets.
func (s *State) Upgrade() Upgrade {
	if s.Distribution.Upgrade == nil {
		note := fmt.Sprintf("it runs %s, and the target is a version of k0s", s.Distribution.Name)
		return Upgrade{NotDue: true, Unknown: true, Note: note}
	}
	return s.Distribution.Upgrade(s)
}

// raiseBlockers makes every obstacle to an upgrade critical, so that the verdict, the
// exit status and a JUnit report agree. An upgrade restarts each controller, and so
// is blocked by whatever forbids a reboot.
func (s *State) raiseBlockers(found []*Found) {
	if len(s.Targets) == 0 || s.Upgrade().NotDue {
		return
	}
	for _, f := range found {
		if f.Severity != plan.Critical && (f.Check.BlocksUpgrade || s.ForbidsRestartOf(f.Host, f)) {
			f.Severity = plan.Critical
			f.Message += "; this blocks the upgrade"
		}
	}
}
