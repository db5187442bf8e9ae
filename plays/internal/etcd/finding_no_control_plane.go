package etcd

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const onlyForNames = "If these hosts are listed for their names alone, write `distribution: none` in the inventory."

func init() {
	part.AddChecks(engine.Check{
		Code:     "no-control-plane",
		Severity: plan.Critical,
		Rank:     3,
		Summary:  "no listed controller has a control plane",
		Meaning: "Every controller was read, and none has a service or data, as after a reset or the loss of every disk. " +
			"It is info if nothing shows that one belongs there: no backup of that name, no program on a host, and no distribution " +
			"in the inventory.",
		Cure: onlyForNames + " If the cluster was lost, restore it from a backup.",
		Play: plan.Restore,
		Find: findNoControlPlane,
	})
}

func findNoControlPlane(r *engine.Report) {
	hosts := r.Controllers()
	mayHaveOne := func(h *cluster.Host) bool {
		return !view.WasRead(h) || h.Distribution != cluster.NoDistribution || h.Unaudited != "" || len(h.Unmounted) > 0
	}
	if len(hosts) == 0 || r.Obs.MKE3 || r.Obs.Listed == cluster.NoDistribution || slices.ContainsFunc(hosts, mayHaveOne) {
		return
	}
	f := r.AboutCluster("there is no control plane on %s", view.HostList(hosts))
	// Only the operator knows where the backups are, so the command cannot be rehearsed.
	f.Request = plan.Request{}
	restore := r.Command(plan.Request{Play: plan.Restore, AllowDataLoss: true})
	f.Remedy = onlyForNames + " If the cluster was lost, run `" + restore + " --backups PLACE`."
	withTraces := slices.IndexFunc(hosts, func(h *cluster.Host) bool { return h.Traces != "" })
	switch {
	case r.Backups != nil && len(r.Backups.Found) > 0:
		f.Message += ", though the cluster has backups"
	case r.Obs.Listed != "":
		f.Message += ", though the inventory names " + string(r.Obs.Listed)
	case withTraces >= 0:
		f.Message += ", though " + view.NameOf(hosts[withTraces]) + " has traces of " + string(hosts[withTraces].Traces)
	default:
		f.Severity = plan.Info
	}
}
