package k0s

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "manager-count-even",
		Severity: plan.Warning,
		Rank:     310,
		Summary:  "an MKE 3 cluster has an even number of managers",
		Meaning: "Mirantis does not approve such a cluster for the upgrade to MKE 4, and with two managers the upgrade can " +
			"fail.",
		Cure: "Add or remove one manager before the upgrade.",
		Find: findEvenManagers,
	})
}

func findEvenManagers(r *engine.Report) {
	if !r.Obs.MKE3 || r.View.Distribution() != cluster.NoDistribution {
		return
	}
	if managers := len(r.Controllers()); managers > 0 && managers%2 == 0 {
		r.AboutCluster("%d managers; the upgrade to MKE 4 wants an odd number", managers)
	}
}
