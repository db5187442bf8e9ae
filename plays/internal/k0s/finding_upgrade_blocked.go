package k0s

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

func init() {
	addCheck(engine.Check{
		Code:     "upgrade-blocked",
		Severity: plan.Critical,
		Rank:     135,
		Latent:   true,
		Summary:  "the upgrade to `--target-version` would fail or do harm",
		Meaning: "There is one finding for each reason: a jump over a minor version, an etcd that is too old for its next " +
			"minor version, etcd flags that the target drops, and cgroup v1 or old containerd drop-ins on a controller that is " +
			"also a worker.",
		Cure: "Mend what the finding names, or take the path that it gives. Repeat --target-version to have a path judged.",
		Find: findUpgradeBlockers,
	})
}

func findUpgradeBlockers(r *engine.Report) {
	route := routeOf(r.State)
	if len(route.hops()) == 0 {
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
			FormatVersion(jump.from), FormatVersion(jump.to), jump.to.minor-jump.from.minor), "")
	}
	for _, h := range route.hops() {
		for _, rule := range UpgradeRules {
			if h.reaches(rule.From) {
				block(rule.Reason, rule.fault(r.State, h), rule.cure)
			}
		}
	}
	// An observation without vitals gets no version-skew, which would say this.
	if len(r.Examined()) == 0 {
		block("the controllers run different versions", faultsOf(upgradedHosts(r.State), func(h *cluster.Host) string {
			if !route.start.before(releaseOn(h)) {
				return ""
			}
			return "k0s is " + versionOn(h) + ", and elsewhere " + FormatVersion(route.start)
		}), "Finish the earlier upgrade first.")
	}
}
