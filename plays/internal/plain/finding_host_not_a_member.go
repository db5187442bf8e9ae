package plain

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func findNonMembers(r *engine.Report) {
	for _, h := range r.Controllers() {
		if (h.Service.Active || h.Service.Enabled || r.HasData(h)) && r.NoMemberOn(h) && !r.IsForeign(h) && h.Unfinished == nil {
			f := r.AboutHost(h, "%s is set up to run etcd, but is not a member", view.NameOf(h))
			f.Remedy = "If it is to stay, have it rejoin. If not, run `systemctl disable --now etcd` there, and take it out of the inventory."
		}
	}
}
