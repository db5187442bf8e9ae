package etcd

import (
	"cmp"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const NodeNotReady plan.Code = "node-not-ready"

func init() {
	part.AddChecks(engine.Check{
		Code:     NodeNotReady,
		Severity: plan.Warning,
		Rank:     232,
		Latent:   true,
		Summary:  "the Node of a controller is not Ready",
		Meaning: "The controller runs a kubelet, and its Node is not Ready two minutes after that has started. The finding quotes " +
			"the Node's condition.",
		Cure: "Read the kubelet's log there, and look at the container runtime and the network plugin.",
		Find: findUnreadyNodes,
	})
}

// nodeGraceSeconds allows for the network plugin's image to be pulled.
const nodeGraceSeconds = 120

func findUnreadyNodes(r *engine.Report) {
	for _, h := range r.Examined() {
		node := h.Vitals.Node
		if node == nil || node.Missing || node.Ready {
			continue
		}
		// A kubelet that keeps exiting never gets older than the grace period, so the age of the host's etcd counts too.
		if max(node.KubeletSeconds, h.Vitals.Process.AgeSeconds) >= nodeGraceSeconds && !r.AtWork() {
			f := r.AboutHost(h, "the Node %s is not Ready: %s", node.Name, node.Why)
			f.ByHand("Look for the kubelet's errors in `journalctl -u %s` on %s.", serviceOpOf(h).Name, view.NameOf(h))
		}
	}
}

// NodeNotBack says why the host's Node is not Ready again after a start of its kubelet.
// It is empty once the Node is Ready, and for a host without a Node.
func NodeNotBack(h *cluster.Host) string {
	switch node := h.Vitals.Node; {
	case node == nil:
		return "the Node of " + view.NameOf(h) + " cannot be read"
	case node.Missing:
		return ""
	case !node.Ready || !node.Current:
		return "the Node " + node.Name + " is not Ready again: " + cmp.Or(node.Why, "its kubelet has not reported since the start")
	}
	return ""
}
