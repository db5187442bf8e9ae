package k0s

import (
	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// HostNotAMember is a finding's code.
const HostNotAMember spec.Code = "host-not-a-member"

func init() {
	addCheck(engine.Check{
		Code:     HostNotAMember,
		Severity: spec.Info,
		Rank:     300,
		Summary:  "a listed controller has k0s installed and is no member",
		Meaning: "Its member was removed, or a rejoin has not finished. It gives the cluster no vote, and no healthy " +
			"controller is taken out to rejoin while it is listed.",
		Cure: "Have it rejoin, or take it out of the inventory.",
		Play: spec.Rejoin,
		Find: findNonMembers,
	})
}

func findNonMembers(r *engine.Report) {
	for _, h := range r.Controllers() {
		if installedNonMember(r.State, h) && !r.IsForeign(h) && !runsThoughRemoved(r.State, h) {
			r.AboutHost(h, "k0s is installed on %s, which is no member: have it rejoin, or take it out of the inventory", h.Hostname)
		}
	}
}

func installedNonMember(s *engine.State, h *cluster.Host) bool {
	return h.Service.Init != "" && s.NoMemberOn(h)
}
