package etcd

import (
	"cmp"

	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const APIUnavailable plan.Code = "api-unavailable"

func init() {
	part.AddChecks(engine.Check{
		Code:     APIUnavailable,
		Severity: plan.Warning,
		Rank:     230,
		Symptom:  true,
		Summary:  "the Kubernetes API does not answer",
		Meaning: "etcd has quorum and was audited, but no controller's Kubernetes API answered. On k0s, muster then cannot see " +
			"whether an EtcdMember asks a member to leave, so it restarts no healthy voter.",
		Cure: "Look for kube-apiserver errors in the k0scontroller log.",
		Find: findAPIUnavailable,
	})
}

func findAPIUnavailable(r *engine.Report) {
	if r.Confirmed && !r.APIAnswered() {
		r.AboutCluster("etcd is healthy, but the Kubernetes API cannot be read: %s",
			cmp.Or(r.Obs.Objects.Problem, "no API server answered"))
	}
}
