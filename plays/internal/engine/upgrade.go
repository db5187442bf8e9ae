package engine

import (
	"fmt"
	"slices"

	"muster/internal/plan"
)

// Upgrade says whether an upgrade to the target versions is due and can be judged. The findings say whether it is blocked.
type Upgrade struct {
	// NotDue is set if no target lies ahead of the cluster, so that nothing can block it.
	NotDue bool
	// Unknown is set if a rule could not be applied. Note says why.
	Unknown bool
	Note    string
	// HalfDone is set if the only other version on any controller is a target.
	HalfDone bool
	// Gaps are the listed workers that could not be read.
	Gaps []string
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
func (s *State) raiseBlockers(found []*Found) []*Found {
	if len(s.Targets) == 0 {
		return found
	}
	upgrade := s.Upgrade()
	for _, f := range found {
		blocks := f.Check.BlocksUpgrade || s.ForbidsRestartOf(f.Host, f)
		if !upgrade.NotDue && f.Severity != plan.Critical && blocks && (!upgrade.HalfDone || !f.Check.CuredByUpgrade) {
			f.Severity = plan.Critical
			f.Message += "; this blocks the upgrade"
		}
	}
	if slices.ContainsFunc(found, func(f *Found) bool { return f.Severity == plan.Critical && !f.LastResort }) {
		return slices.DeleteFunc(found, func(f *Found) bool { return f.LastResort })
	}
	return found
}
