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
			f := r.AboutMember(m, "the next start would rename it to %q", view.NextName(m.Host))
			if r.Only() != nil {
				rename := plan.Request{Play: plan.Rejoin, Member: m.ID, AllowOutage: true}
				f.Request = plan.Request{Play: plan.Rejoin, Member: m.ID, Hostname: m.ObjectName()}
				f.Remedy = "Give the host its old name back, which keeps its Node and its volumes. " +
					"`" + r.Command(rename) + "` takes the new name. The data stays either way."
			}
		}
	}
}
