package join

import (
	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/leave"
)

func init() { Part.AddChecks(etcd.NonMemberCheck(findNonMembers)) }

func findNonMembers(r *engine.Report) {
	for _, h := range r.Controllers() {
		if installedNonMember(r.State, h) && !r.IsForeign(h) && !leave.RunsThoughRemoved(r.State, h) && !joinIsStuck(r.State, h) {
			r.AboutHost(h, "k0s is installed on %s, which is not a member: have it rejoin, or take it out of the inventory", h.Hostname)
		}
	}
}

func installedNonMember(s *engine.State, h *cluster.Host) bool {
	return h.Service.Init != "" && s.NoMemberOn(h)
}
