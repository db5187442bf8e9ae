package plays

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// APIGrace is how long an API server may take to become ready.
const APIGrace = view.APIGrace

// APIInDoubt reports whether the host's API server is not seen to work, or a program beside it does not run, and nothing says why.
func APIInDoubt(h cluster.Host) bool {
	return view.APIFails(&h) && view.CauseOf(&h) == view.NotFailing || len(view.StoppedComponents(&h)) > 0 ||
		h.Vitals.API == cluster.Ready && h.Vitals.Serving.Unknown != "" && h.Vitals.Serving.Rejection == ""
}

// APIStarting is [APIInDoubt] for one that has not had its [APIGrace] yet.
// Nothing shows when a scheduler has exited, and k0s and the kubelet wait before they start one again. So that gets the whole time.
func APIStarting(h cluster.Host) bool {
	return view.APIFails(&h) && view.APIIsNew(&h) || len(view.StoppedComponents(&h)) > 0
}

// servingGaps says what an audit has not seen to work on the host, though it has no finding.
func servingGaps(s *engine.State, h *cluster.Host) (gaps []string) {
	add := func(what string) { gaps = append(gaps, "on "+view.NameOf(h)+", it is unknown "+what) }
	// An etcd that is down or has an alarm has a finding, which explains a write that fails.
	hasEtcd := h.Etcd.Linearizable || h.Vitals.API == cluster.Ready || h.Pod.ExternalEtcd
	if h.Vitals.Serving.Unknown != "" && h.Vitals.Serving.Rejection == "" && hasEtcd && len(s.Alarms) == 0 {
		add(h.Vitals.Serving.Unknown)
	}
	if view.APIFails(h) && view.APIIsNew(h) {
		add("whether its API server becomes ready, since it is still starting")
	}
	for _, stopped := range view.StoppedComponents(h) {
		if view.ComponentsAreNew(h) {
			add("whether " + stopped.Program + " will run, since the control plane is still starting")
		}
	}
	return gaps
}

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
