package etcd

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeMemberNotInInventory plan.Code = "member-not-in-inventory"

func init() {
	part.AddChecks(engine.Check{
		Code:     codeMemberNotInInventory,
		Severity: plan.Warning,
		Rank:     210,
		Summary:  "the host of a live member is not in the inventory",
		Meaning:  "Its peers are connected to it, but muster cannot ask it, so it does not count as healthy.",
		Cure:     "Add its host to the inventory.",
		Find:     func(r *engine.Report) { reportPresence(r, codeMemberNotInInventory) },
	})
}
