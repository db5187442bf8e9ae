package etcd

import (
	"regexp"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "writes-rejected",
		Severity: plan.Critical,
		Rank:     41,
		Summary:  "the API server rejects writes, though etcd is well",
		Meaning: "A server-side dry run of a write fails, because an admission webhook cannot be called, or because a webhook or a " +
			"policy denies a Lease. Kubelets and leader elections fail in the same way. The dry run stores nothing.",
		Cure: "Bring the webhook's service back, or delete its configuration. Leave etcd alone.",
		Find: findRejectedWrites,
	})
}

var (
	webhookName = regexp.MustCompile(`webhook "([\w.-]+)"`)
	policyName  = regexp.MustCompile(`with binding '([\w.-]+)'`)
)

func findRejectedWrites(r *engine.Report) {
	hosts := slices.DeleteFunc(r.Examined(), func(h *cluster.Host) bool { return h.Vitals.Serving.Rejection == "" })
	if len(hosts) == 0 || len(r.Alarms) > 0 {
		return
	}
	rejection := hosts[0].Vitals.Serving.Rejection
	f := r.AboutCluster("etcd is well, but a dry run of a write fails on %s: %s", view.HostList(hosts), rejection)
	const list = "`kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o yaml`"
	if name := webhookName.FindStringSubmatch(rejection); name != nil {
		f.ByHand("Mend the webhook %s, or delete the configuration that has it; %s shows which. Leave etcd alone.", name[1], list)
	} else if name := policyName.FindStringSubmatch(rejection); name != nil {
		f.ByHand("Leave Leases out of that policy, or run `kubectl delete validatingadmissionpolicybinding %s`. Leave etcd alone.", name[1])
	} else {
		f.ByHand("Read the API server's log on %s, and look for a webhook that hangs in %s.", view.NameOf(hosts[0]), list)
	}
}
