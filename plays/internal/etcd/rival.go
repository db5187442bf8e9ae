package etcd

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// HasNoRival refuses every start beside a [view.View.Rival]. Only a person can say which side is the real cluster.
func HasNoRival(s *engine.State) plan.Decision {
	rival := s.Rival()
	if rival == nil {
		return engine.Go()
	}
	return engine.Refuse(plan.RefusedSplit,
		"%s has other data under the same CA and IDs, and could follow the next leader while it serves that data", view.NameOf(rival)).
		Remedy("%s", wayPastRival(s, rival))
}

// wayPastRival asks for more than a stop. Once the others have quorum, nothing tells a stopped rival from the member whose ID it has.
func wayPastRival(s *engine.State, rival *cluster.Host) string {
	others := slices.DeleteFunc(slices.Clone(s.DataHosts), func(h *cluster.Host) bool { return h == rival })
	service, start := "etcd", "start the others"
	switch rival.Distribution {
	case cluster.K0s:
		service = "k0scontroller"
	case cluster.Kubeadm, cluster.OpenShift:
		service = "the kubelet, end etcd"
	default:
	}
	if s.Has(plan.RestoreQuorum) {
		start = "run `" + s.Command(plan.Request{Play: plan.RestoreQuorum}) + "`"
	}
	return fmt.Sprintf("if the real data is on %s, then on %s stop and disable %s and rename %s; %s, and have %[2]s rejoin. "+
		"If it is on %[2]s, leave the others out of the inventory",
		view.HostList(others), rival.ID, service, strings.Join(DataPaths(rival), " and "), start)
}
