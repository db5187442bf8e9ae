package etcd

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// NonMemberCheck returns the check host-not-a-member.
// Each distribution gives its own find, since each has other signs that a host is set up as a controller.
func NonMemberCheck(find func(*engine.Report)) engine.Check {
	return engine.Check{
		Code:     "host-not-a-member",
		Severity: plan.Info,
		Rank:     300,
		Summary:  "a host is set up as a controller but is not an etcd member",
		Meaning: "Its member was removed, or a rejoin has not finished, so it has no vote. On k0s, rejoin refuses to take out a " +
			"healthy controller until this host has joined or is taken out of the inventory.",
		Cure: "Have it rejoin, or take it out of the inventory.",
		Play: plan.Rejoin,
		Find: find,
	}
}
