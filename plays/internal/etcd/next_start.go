package etcd

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// NextStartKeepsMembers refuses a start that would make the host a cluster of its own.
func NextStartKeepsMembers(s *engine.State, h *cluster.Host) plan.Decision {
	if file := h.Vitals.ForcedBy; file != "" {
		return engine.Refuse(plan.RefusedNextStart, "%s on %s has force-new-cluster, so etcd would throw out all other members",
			file, view.NameOf(h)).Remedy("take that flag out first")
	}
	return DataIsMounted(s, h)
}
