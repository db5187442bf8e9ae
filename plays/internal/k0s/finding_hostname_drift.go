package k0s

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "hostname-drift",
		Severity: plan.Warning,
		Rank:     240,
		Latent:   true,
		Summary:  "the next start would rename a member",
		Meaning: "The hostname has changed since k0s started. A restart keeps the member's ID, renames the member, and leaves a " +
			"second EtcdMember behind.",
		Cure: "Set the hostname back. Or restart k0s there yourself and then run repair-cr.",

		ForbidsReboot: engine.OfItsHost,
		Find:          findHostnameDrift,
	})
}

func findHostnameDrift(r *engine.Report) {
	for _, m := range r.Members {
		if m.Started() && r.HasData(m.Host) && view.NextName(m.Host) != m.Name {
			r.AboutMember(m, "the next start would rename it to %q", view.NextName(m.Host))
		}
	}
}
