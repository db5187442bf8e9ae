package upgrade

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

func init() {
	Part.AddChecks(engine.Check{
		Code:     "upgrade-blocked",
		Severity: plan.Critical,
		Rank:     135,
		Latent:   true,
		Summary:  "the upgrade to `--target-version` would fail or do harm",
		Meaning: "There is one finding for each reason: a jump over a minor version, an etcd or a kubelet that is too old, flags or " +
			"feature gates that the target drops, requests to an API that it removes, cgroup v1 or old containerd drop-ins under a " +
			"kubelet, a worker that is not Ready, a scheduler or a controller manager that does not run, and a controller that " +
			"`restart` would refuse.",
		Cure: "Mend what the finding names, or take the path that it gives. Repeat --target-version to have a path judged.",
		Find: findUpgradeBlockers,
	})
}

func findUpgradeBlockers(r *engine.Report) {
	route := routeOf(r.State)
	hops := route.allHops()
	if len(hops) == 0 {
		return
	}
	var reported []string
	block := func(reason, fault, cure string) {
		// The two rules on cgroups have one cure.
		if fault == "" || reason == reasonCgroups && slices.Contains(reported, reason) {
			return
		}
		reported = append(reported, reason)
		f := r.AboutCluster("%s", fault)
		f.Reason = reason
		f.Remedy = cure
		if cure == "" {
			f.ByHand("Upgrade by way of these versions, one after another: %s. Give each as a --target-version to have that path judged.",
				route.safePath(r.State))
		}
	}
	for _, jump := range route.jumps {
		block("the upgrade skips a minor version", fmt.Sprintf("k0s goes up one minor version at a time, and %s to %s is %d steps",
			controller.FormatVersion(jump.from), controller.FormatVersion(jump.to), jump.to.Minor-jump.from.Minor), "")
	}
	for _, h := range hops {
		for _, requirement := range Requirements {
			if h.reaches(requirement.From) {
				block(requirement.Reason, requirement.fault(r.State, h), requirement.cure)
			}
		}
		block("Kubernetes has feature gates that the target removes or locks", gateFaults(r.State, h),
			"Take them out of k0s.yaml, or out of --kubelet-extra-args.")
	}
	block("a worker is not well", unwellWorkers(r.State, route),
		"Mend it, or take it out of the inventory. `journalctl -u k0sworker` says why.")
	if len(route.stops) == 0 {
		return
	}
	block("a kubelet would be too old", oldKubelet(r.State, route.hops()[0]), "Upgrade the Nodes to the controllers' version first.")
	block("clients use an API that the target removes", removedAPIs(r.State, hops[len(hops)-1].to),
		"Move those clients to a later version of the API; the audit log's annotation k8s.io/removed-release names them. "+
			"Then run `"+r.Command(plan.Request{Play: plan.Restart})+"`, so that the counts begin anew.")
	block("a controller has no member", faultsOf(etcdHosts(r.State), func(h *cluster.Host) string {
		if !r.NoMemberOn(h) {
			return ""
		}
		return "k0s runs without a member, and would stay on its version"
	}), "Stop it with repair, or have it join with rejoin.")
	block("a scheduler or a controller manager does not run", faultsOf(upgradedHosts(r.State), func(h *cluster.Host) string {
		if len(h.Vitals.Stopped) == 0 || view.ComponentsAreNew(h) {
			return ""
		}
		return h.Vitals.Stopped[0].Program + " does not run, and the upgrade would wait for it in vain"
	}), "Mend that first; component-down says how.")
	findRefusedRestart(r, route)
	// version-skew would report this, but is not checked on a saved observation without vitals.
	if len(r.Examined()) == 0 && !route.halfDone(r.State) {
		block("the controllers run different versions", faultsOf(upgradedHosts(r.State), func(h *cluster.Host) string {
			if !route.start.Before(controller.ReleaseOn(h)) {
				return ""
			}
			return "k0s is " + controller.VersionOn(h) + ", and elsewhere " + controller.FormatVersion(route.start)
		}), "Finish the earlier upgrade first.")
	}
}

// findRefusedRestart reports what would make restart refuse, since an upgrade restarts every controller.
// It reports nothing if part of the cluster was not seen, since the verdict is unknown then anyway.
func findRefusedRestart(r *engine.Report, route route) {
	if len(r.Examined()) == 0 || len(r.Gaps()) > 0 {
		return
	}
	s := r.Scratch()
	s.Targets = nil
	for _, h := range upgradedHosts(s) {
		// The restart of a half-done upgrade is meant to start the new binary.
		if route.halfDone(r.State) {
			h.K0s.DiskVersion = controller.VersionOn(h)
		}
	}
	for _, refusal := range s.PlanFor(plan.Request{Play: plan.Restart, AllowOutage: true}).Refusals {
		if refusal.Code != plan.RefusedWrongPlay {
			f := r.AboutCluster("an upgrade restarts each controller, and muster is %s", refusal.Message)
			f.Reason, f.LastResort = "a controller cannot be restarted safely", true
			f.ByHand("To have it ready, %s.", refusal.Remedy)
			return
		}
	}
}
