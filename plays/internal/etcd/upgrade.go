package etcd

import (
	"fmt"
	"time"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// An Upgrade describes another tool that is restarting the controllers one after another.
type Upgrade struct {
	// Sign is the evidence, and is empty if there is no upgrade. WayOut is the remedy.
	Sign, WayOut string
	// Stuck is set if it has not advanced for stuckAfter.
	Stuck bool
}

// stuckAfter is how long an upgrade, or a rolling change of a setting, may stand still before it counts as stuck.
// k0sctl takes an upload for abandoned after the same time.
const stuckAfter = 30 * time.Minute

// UpgradeUnderWay looks for an upgrade by k0sctl or by autopilot.
// `k0sctl apply` takes no lock from v0.29.0 on, so its sign is the binary that it uploads before the first stop.
func UpgradeUnderWay(s *engine.State) Upgrade {
	for _, h := range s.Controllers() {
		if staged := h.K0s.StagedBinary; staged != "" {
			return Upgrade{
				Sign:   fmt.Sprintf("%s has just been put on %s", staged, view.NameOf(h)),
				WayOut: "let it finish, or delete that file if the upgrade was given up",
			}
		}
	}
	listing := s.Obs.Objects
	if listing.Autopilot == "" || !s.APIAnswered() {
		return Upgrade{}
	}
	return Upgrade{
		Sign:   "autopilot's Plan is " + listing.Autopilot,
		WayOut: "let it finish, or delete the Plan if it is stuck",
		Stuck:  !listing.AutopilotMoved.IsZero() && s.Host(listing.From).Vitals.Time.Sub(listing.AutopilotMoved) > stuckAfter,
	}
}

// NoUpgradeUnderWay refuses while k0sctl or autopilot is upgrading, since neither knows of muster's lock.
func NoUpgradeUnderWay(s *engine.State) plan.Decision {
	if upgrade := UpgradeUnderWay(s); upgrade.Sign != "" {
		return engine.Refuse(plan.RefusedBusy, "an upgrade is under way, since %s", upgrade.Sign).Remedy("%s", upgrade.WayOut)
	}
	return engine.Go()
}
