package leave

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const RemovedMemberRunning plan.Code = "removed-member-running"

func init() {
	Part.AddChecks(engine.Check{
		Code:     RemovedMemberRunning,
		Severity: plan.Warning,
		Rank:     200,
		Summary:  "k0s still runs on a host whose member was removed",
		Meaning: "k0s respawns an etcd that its peers reject. That is noisy, and if the data is wiped meanwhile the host " +
			"may join again or found a new cluster.",
		Cure: "Stop and disable k0s there.",
		Play: plan.Repair,
		Find: findRemovedButRunning,
	})
}

func findRemovedButRunning(r *engine.Report) {
	for _, h := range r.Controllers() {
		switch {
		case !RunsThoughRemoved(r.State, h):
		case h.Service.Active:
			r.AboutHost(h, "k0s is active on %s, which is no longer a member", h.Hostname)
		default:
			r.AboutHost(h, "k0s is stopped on %s, which is no longer a member, but would start at the next boot", h.Hostname)
		}
	}
}

// RunsThoughRemoved also counts a k0s that would start at the next boot.
func RunsThoughRemoved(s *engine.State, h *cluster.Host) bool {
	return (h.Service.Active || h.Service.Enabled) && s.RemovedWithData(h)
}
