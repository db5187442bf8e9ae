package agent

import (
	"errors"
	"fmt"

	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// LoadFleet is [inventory.Load], and also checks the names of plays and of
// finding codes, which that package does not know.
func LoadFleet(paths []string, options inventory.Options) (*inventory.Fleet, error) {
	fleet, err := inventory.Load(paths, options)
	if err != nil {
		return nil, err
	}
	var errs []error
	mistake := func(at inventory.Position, cause, fix string) {
		errs = append(errs, &inventory.Error{Position: at, Cause: cause, Fix: fix})
	}
	for _, p := range fleet.Plays {
		if err := requestOf(p).Check(); err != nil {
			mistake(p.Source, err.Error(), "correct this play")
		} else if _, err := fleet.Select(p.Selection); err != nil {
			mistake(p.Source, "this play selects no cluster", "correct its cluster: or select:")
		}
	}
	for _, rule := range fleet.Ignores {
		if _, known := plays.Explain(plan.Code(rule.Code)); !known {
			mistake(rule.Source, fmt.Sprintf("there is no finding %q", rule.Code), "`muster explain` lists the codes")
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return fleet, nil
}
