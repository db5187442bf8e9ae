package kubeadm

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// findNonMembers goes by the manifest, which `kubeadm join` writes only after it
// has added the member, and which `kubeadm reset` deletes.
func findNonMembers(r *engine.Report) {
	for _, h := range r.Controllers() {
		if h.Pod.Manifest != "" && r.NoMemberOn(h) && !r.IsForeign(h) && h.Unfinished == nil {
			f := r.AboutHost(h, "%s is not a member, yet its kubelet keeps starting etcd from %s", view.NameOf(h), h.Pod.Manifest)
			f.Remedy = "If it is to stay, have it rejoin. If not, run `kubeadm reset` there, and take it out of the inventory."
		}
	}
}
