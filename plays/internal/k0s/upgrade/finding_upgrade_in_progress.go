package upgrade

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func init() {
	Part.AddChecks(engine.Check{
		Code:     "upgrade-in-progress",
		Severity: plan.Info,
		Rank:     193,
		Summary:  "k0sctl or autopilot is upgrading the cluster",
		Meaning: "Meanwhile, muster does not restart or remove any controller. The finding becomes a warning once autopilot's " +
			"Plan has not advanced for half an hour.",
		Cure: "Let it finish. If it is stuck, `k0s kubectl get plan autopilot -o yaml` shows the node that it waits for.",
		Find: findUpgrade,

		BlocksUpgrade: true,
	})
}

func findUpgrade(r *engine.Report) {
	upgrade := etcd.UpgradeUnderWay(r.State)
	if upgrade.Sign == "" || len(r.Examined()) == 0 {
		return
	}
	f := r.AboutCluster("%s", upgrade.Sign)
	if upgrade.Stuck {
		f.Severity = plan.Warning
		f.Message += ", and has not advanced since " + view.Date(r.Obs.Objects.AutopilotMoved)
		f.ByHand("See which node it waits for with `k0s kubectl get plan autopilot -o yaml`, and mend that or delete the Plan.")
	}
}
