package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// reachableWorkers lists the workers of the inventory that were read.
func reachableWorkers(s *engine.State) []*cluster.Host {
	return slices.DeleteFunc(s.Workers(), func(w *cluster.Host) bool { return !view.WasRead(w) })
}

// hostsDueFor lists the controllers and the workers whose version is older than the end of the hop.
func hostsDueFor(s *engine.State, h hop) []*cluster.Host {
	return slices.DeleteFunc(append(upgradedHosts(s), reachableWorkers(s)...), func(host *cluster.Host) bool {
		return !controller.ReleaseOn(host).Before(h.to)
	})
}

// allowsCgroupV1 takes a worker's profile from the controllers. Any of them may be the one that publishes it.
func allowsCgroupV1(s *engine.State, h *cluster.Host) bool {
	if !h.Worker {
		return h.K0s.Kubelet.AllowsCgroupV1
	}
	return !slices.ContainsFunc(upgradedHosts(s), func(publisher *cluster.Host) bool {
		return !slices.Contains(publisher.K0s.CgroupV1Profiles, h.K0s.Kubelet.Profile)
	})
}

// droppedByKubernetes returns the requirement that no component has a flag which that minor version has dropped.
func droppedByKubernetes(minor uint64, dropped map[cluster.Component][]string) Requirement {
	components := slices.Sorted(maps.Keys(dropped))
	var demands []string
	for _, component := range components {
		demands = append(demands, fmt.Sprintf("`%s` for %s", strings.Join(dropped[component], "`, `"), component))
	}
	return Requirement{
		From:   controller.Release(minor, 0),
		Reason: "Kubernetes has flags that the target drops",
		Demand: "No " + strings.Join(demands, "; no "),
		Source: fmt.Sprintf("Kubernetes' source and `CHANGELOG-1.%d.md`", minor),
		cure:   "Take them out of k0s.yaml, or out of --kubelet-extra-args. Each component exits on a flag that it does not know.",
		fault: func(s *engine.State, h hop) string {
			return faultsOf(hostsDueFor(s, h), func(host *cluster.Host) string {
				var faults []string
				for _, component := range components {
					known := func(name string) bool { return !slices.Contains(dropped[component], name) }
					if flags := slices.DeleteFunc(slices.Clone(host.K0s.Flags[component]), known); len(flags) > 0 {
						faults = append(faults, fmt.Sprintf("the %s of %s would not know --%s",
							component, controller.FormatVersion(h.to), strings.Join(flags, " and --")))
					}
				}
				return strings.Join(faults, ", and ")
			})
		},
	}
}

// maxKubeletSkew is how many minor versions a kubelet may be behind the API server.
const maxKubeletSkew = 3

// oldKubelet judges the first hop only, since the workers follow the controllers on each.
func oldKubelet(s *engine.State, first hop) string {
	if s.Obs.Upgrade == nil {
		return ""
	}
	node := s.Obs.Upgrade.OldestNode
	if v := controller.VersionOf(node.Version); v.Known() && v.Minor+maxKubeletSkew < first.to.Minor {
		return fmt.Sprintf("the Node %s has the kubelet %s, and %s supports none before 1.%d",
			node.Name, node.Version, controller.FormatVersion(first.to), first.to.Minor-maxKubeletSkew)
	}
	return ""
}

// unwellWorkers describes the workers that an upgrade would wait for in vain, or is empty.
// Once the controllers are done, a stopped worker does not count: the upgrade that is to be finished may have stopped it.
func unwellWorkers(s *engine.State, r route) string {
	all := r.allHops()
	if len(hostsDueFor(s, all[len(all)-1])) == 0 {
		return ""
	}
	// A worker that has the target version counts too. If that version has broken it, each new plan would break one more.
	return faultsOf(reachableWorkers(s), func(h *cluster.Host) string {
		switch node := h.Vitals.Node; {
		case h.Service.Init == "":
		case h.Service.Active && view.CauseOf(h) != view.NotFailing:
			return "k0s exits at every start"
		case !h.Service.Active && len(r.stops) > 0:
			return "k0sworker is stopped"
		case node != nil && node.Missing:
			return "the kubelet has no Node named " + node.Name
		case node != nil && !node.Ready:
			return "the Node is not Ready"
		}
		return ""
	})
}

// removedAPIs adds up the counts of all API servers.
func removedAPIs(s *engine.State, target controller.Version) string {
	if s.Obs.Upgrade == nil {
		return ""
	}
	requests := map[string]int64{}
	for _, api := range s.Obs.Upgrade.Deprecated {
		if removal := controller.VersionOf(api.RemovedIn + ".0"); removal.Known() && !target.Before(removal) {
			requests[fmt.Sprintf("%s, which Kubernetes %s removes", api.Resource, api.RemovedIn)] += api.Requests
		}
	}
	var faults []string
	for _, api := range slices.Sorted(maps.Keys(requests)) {
		faults = append(faults, fmt.Sprintf("%s for %s", view.Count(int(requests[api]), "request"), api))
	}
	if len(faults) == 0 {
		return ""
	}
	return "since they started, the API servers have had " + strings.Join(faults, ", and ")
}

// unseenNodes counts the Nodes that belong to no host that was read.
// It does not match them by name, since a cloud provider or --hostname-override may give a Node any name.
func unseenNodes(s *engine.State) int {
	unseen := s.Obs.Upgrade.Nodes
	for _, h := range append(upgradedHosts(s), reachableWorkers(s)...) {
		if h.K0s.Workloads && h.Distribution == cluster.K0s {
			unseen--
		}
	}
	return max(unseen, 0)
}
