package etcd

import (
	"cmp"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "force-new-cluster-set",
		Severity: plan.Warning,
		Rank:     8,
		Latent:   true,
		Summary:  "etcd would remove all other members at its next start",
		Meaning: "--force-new-cluster is meant for one start, after a majority is lost. Left in place, it makes the member a " +
			"cluster of its own at every start. The finding is critical once that has happened.",
		Cure: "Take the flag out of the configuration. Do not restart the controller before that.",

		ForbidsReboot: engine.OfItsHost,
		Find:          findForcedStarts,
	})
}

func findForcedStarts(r *engine.Report) {
	// View.Examined would leave out a host that the flag has already split from the cluster.
	for _, h := range r.Controllers() {
		file := h.Vitals.ForcedBy
		if file == "" && !h.Vitals.Process.Forced {
			continue
		}
		f := r.AboutHost(h, "on %s, %s has force-new-cluster", view.NameOf(h), cmp.Or(file, "the etcd that runs"))
		f.ByHand("Take force-new-cluster out of %s on %s, and do not restart before that.", file, view.NameOf(h))
		if file == "" {
			f.ByHand("Restart the controller on %s, which until then would start etcd with that flag again if it crashed.", view.NameOf(h))
		}
		if len(h.Etcd.Members) == 1 && len(r.DataHosts)+len(r.ForeignHosts) > 1 && (r.Contested || r.IsForeign(h)) {
			f.Severity = plan.Critical
			f.Message += ", and it runs alone"
		}
	}
}
