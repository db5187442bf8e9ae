package kubeadm

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "component-down",
		Severity: plan.Warning,
		Rank:     43,
		Symptom:  true,
		Summary:  "a node's scheduler or controller manager does not run",
		Meaning: "It has a manifest, the node's API server is ready, and it has had no process for the 45 seconds that an audit waits. " +
			"The finding is critical if it runs on no node.",
		Cure: "Read its log in /var/log/pods, and the kubelet's, and mend what they name. The kubelet then starts it.",
		Find: findStoppedComponents,
	})
}

func findStoppedComponents(r *engine.Report) {
	for _, h := range r.Examined() {
		if view.PodsAreNew(h) {
			continue
		}
		for _, program := range view.StoppedComponents(h) {
			f := r.AboutHost(h, "%s does not run on %s", program, view.NameOf(h))
			f.ByHand("On %s, read the log in /var/log/pods/kube-system_%s-*, and `journalctl -u kubelet`. Mend what they name.",
				view.NameOf(h), program)
			if !h.Pod.Kubelet.Active && h.Pod.Kubelet.Init != "" {
				f.ByHand("Run `systemctl start kubelet` on %s.", view.NameOf(h))
			}
			if etcd.FailsOnEveryNode(r.State, program) {
				f.Severity = plan.Critical
			}
		}
	}
}
