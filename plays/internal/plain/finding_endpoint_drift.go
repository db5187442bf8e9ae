package plain

import (
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const codeEndpointDrift plan.Code = "endpoint-drift"

var endpointDriftCheck = engine.Check{
	Code:     codeEndpointDrift,
	Severity: plan.Warning,
	Rank:     235,
	Summary:  "a control plane's etcd endpoints do not match the members of its external etcd",
	Meaning: "The list of endpoints was not updated when the members changed. An API server keeps trying an endpoint that is " +
		"gone, and cannot fall back on a voter that is not listed.",
	Cure: "Correct --etcd-servers, or externalCluster.endpoints in k0s.yaml, and restart the controllers one at a time.",
	Find: findEndpointDrift,
}

func findEndpointDrift(r *engine.Report) {
	var stray, unlisted []string
	balanced := false
	for _, e := range r.Obs.Endpoints {
		switch {
		case !e.Listed:
		case isStray(e, view.EndpointMembers(r.Obs)):
			stray = append(stray, e.URL)
		case e.AdvertisedBy == 0:
			// It may be a load balancer, which leads to any member.
			balanced = true
		}
	}
	for _, m := range r.Members {
		listed := func(e cluster.Endpoint) bool { return e.Listed && e.AdvertisedBy == m.ID }
		if len(r.Obs.Endpoints) > 0 && !balanced && !m.Learner && m.Started() && !slices.ContainsFunc(r.Obs.Endpoints, listed) {
			unlisted = append(unlisted, m.String())
		}
	}
	if len(stray) > 0 && r.Confirmed {
		r.AboutCluster("the control plane lists %s, where no member answers", strings.Join(stray, ", "))
	}
	if len(unlisted) > 0 && r.Confirmed {
		r.AboutCluster("the control plane has no endpoint for %s", strings.Join(unlisted, ", "))
	}
}
