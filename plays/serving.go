package plays

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/view"
)

// APIGrace is how long an API server may take to become ready.
const APIGrace = view.APIGrace

// APIInDoubt reports whether the host's API server is not ready, and nothing says why.
func APIInDoubt(h cluster.Host) bool { return view.APIFails(&h) && view.CauseOf(&h) == view.NotFailing }

// APIStarting is [APIInDoubt] for one that has not had its [APIGrace] yet.
func APIStarting(h cluster.Host) bool { return APIInDoubt(h) && view.APIIsNew(&h) }

// APIHost picks a healthy member's host through which to call the Kubernetes API. It is empty if there is none.
func APIHost(obs *cluster.Observation) (cluster.HostID, op.Kubectl) {
	s := distributions.StateOf(obs)
	serves := func(m *view.Member) bool {
		return m.IsHealthy() && !view.APIFails(m.Host) && m.Host.Vitals.API != cluster.ReadinessUnknown
	}
	if m := s.First(serves); m != nil && s.Distribution.Kubectl != nil {
		return m.Host.ID, s.Distribution.Kubectl(m.Host)
	}
	if serving := s.Serving(); len(serving) > 0 {
		return serving[0].ID, s.Distribution.Kubectl(serving[0])
	}
	return "", op.Kubectl{}
}
