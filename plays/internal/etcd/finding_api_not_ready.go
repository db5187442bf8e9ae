package etcd

import (
	"cmp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "api-not-ready",
		Severity: plan.Warning,
		Rank:     42,
		Symptom:  true,
		Summary:  "a controller's API server is not ready",
		Meaning: "Its etcd is healthy, and its own API server fails /readyz 45 seconds after its start. The finding names the " +
			"checks that fail. It is critical if no API server is ready.",
		Cure: "Take the controller out of the load balancer, and read the API server's log there.",
		Find: findUnreadyAPIs,
	})
}

func findUnreadyAPIs(r *engine.Report) {
	// A host that could not be asked may still serve.
	noneServes := !slices.ContainsFunc(r.Controllers(), func(h *cluster.Host) bool {
		return h.Vitals.API != cluster.NotReady && !r.NoMemberOn(h)
	})
	for _, h := range r.Examined() {
		// With an expired certificate, muster's own request may fail though the API server is ready.
		if !view.APIFails(h) || view.IsDown(h) || view.APIIsNew(h) || view.Unusable(h, cluster.CertAPIServer, "") {
			continue
		}
		f := r.AboutHost(h, "%s", DescribeNotReady(h))
		f.ByHand("Take %s out of the load balancer, and look for the errors of kube-apiserver in %s there.", view.NameOf(h), apiLogOf(h))
		if noneServes {
			f.Severity = plan.Critical
			f.ByHand("Look for the errors of kube-apiserver in %s on %s.", apiLogOf(h), view.NameOf(h))
		}
	}
}

// DescribeNotReady says why the host's API server is not ready.
func DescribeNotReady(h *cluster.Host) string {
	why := cmp.Or(h.Vitals.Serving.Problem, "it gave no reason")
	if failing := h.Vitals.Serving.Failing; len(failing) > 0 {
		why = "/readyz fails " + strings.Join(failing, ", ")
	}
	return "the API server on " + view.NameOf(h) + " is not ready: " + why
}

func apiLogOf(h *cluster.Host) string {
	if h.Service.Init == "" {
		return "/var/log/pods"
	}
	return logOf(h)
}
