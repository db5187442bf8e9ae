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

// FoundingCheck is for the distributions that give etcd its initial settings in a file.
var FoundingCheck = engine.Check{
	Code:     "would-found-cluster",
	Severity: plan.Warning,
	Rank:     4,
	Latent:   true,
	Summary:  "without its data, a member would found an empty cluster",
	Meaning: "Its initial-cluster names only itself, and its initial-cluster-state is not \"existing\". kubeadm leaves its first " +
		"node so, and every node after `kubeadm upgrade`. It is reported only if the data is gone, or has a mount of its own, " +
		"which a boot may fail to bring.",
	Cure: "Set initial-cluster-state to \"existing\". A member that has its data ignores that, and one without it then exits.",

	ForbidsReboot: engine.OfItsHost,
	OnlyAtBoot:    true,
	Find:          findWouldBeFounders,
}

func findWouldBeFounders(r *engine.Report) {
	for _, h := range r.Examined() {
		risk := foundingRisk(r.State, h)
		if risk == "" {
			continue
		}
		f := r.AboutHost(h, "%s", risk)
		f.ByHand("On %s, %s.", view.NameOf(h), cureOfFounding(h))
		if h.Distribution == cluster.Kubeadm {
			f.Remedy += " The kubelet then restarts etcd, so take one node at a time, and leave no copy in that folder. " +
				"`kubeadm upgrade` undoes this."
		}
	}
}

// foundingRisk is empty unless the host could come to start without data, and would then found a cluster beside the real one.
func foundingRisk(s *engine.State, h *cluster.Host) string {
	settings := h.Etcd.Settings
	namesAnother := func(entry string) bool { return !strings.HasPrefix(entry, settings.Name+"=") }
	hasPeers := len(s.Members) > 1 || len(s.Members) == 0 && slices.ContainsFunc(s.DataHosts, func(o *cluster.Host) bool { return o != h })
	if settings.Existing || !hasPeers || slices.ContainsFunc(strings.Split(settings.InitialCluster, ","), namesAnother) {
		return ""
	}
	what := fmt.Sprintf("by %s, etcd on %s would found an empty cluster", settings.InitialFile, view.NameOf(h))
	if !h.Etcd.HasData && !h.Etcd.Running {
		return what + ", since its data is gone"
	}
	for _, fs := range h.Vitals.FileSystems {
		// A host does not come up without these.
		if !slices.Contains([]string{"/", "/var", "/var/lib"}, fs.Mount) {
			return what + " if " + fs.Mount + " were not mounted"
		}
	}
	return ""
}

func cureOfFounding(h *cluster.Host) string {
	if h.Distribution == cluster.Kubeadm {
		return "give etcd the flag --initial-cluster-state=existing in " + h.Etcd.Settings.InitialFile
	}
	return "set initial-cluster-state to \"existing\" in " + h.Etcd.Settings.InitialFile
}

// wouldNotFound guards a reboot.
func wouldNotFound(s *engine.State, h *cluster.Host) plan.Decision {
	if risk := foundingRisk(s, h); risk != "" {
		return engine.Refuse(plan.RefusedNextStart, "%s", risk).Remedy("first %s", cureOfFounding(h))
	}
	return engine.Go()
}
