package etcd

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// MemberNotInInventory is a finding's code.
const MemberNotInInventory spec.Code = "member-not-in-inventory"

func init() {
	addCheck(engine.Check{
		Code:     MemberNotInInventory,
		Severity: spec.Warning,
		Rank:     210,
		Summary:  "a live member is on no host of the inventory",
		Meaning:  "Its peers hear it, but muster cannot ask it, so it does not count as healthy.",
		Cure:     "Add its host to the inventory.",
		Find:     func(r *engine.Report) { reportPresence(r, MemberNotInInventory) },
	})
}
