package plain

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func findNonMembers(r *engine.Report) {
	for _, h := range r.Controllers() {
		if (h.Service.Active || h.Service.Enabled || r.HasData(h)) && r.NoMemberOn(h) && !r.IsForeign(h) {
			f := r.AboutHost(h, "%s is set up to run etcd, but is not a member", view.NameOf(h))
			f.ByHand("Run `systemctl disable --now etcd` there, and take it out of the inventory. Or %s.", joinAgain)
		}
	}
}
