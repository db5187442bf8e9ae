package plays

import "muster/cluster"

// nextStartIsValid keeps k0s from being stopped, or started, with a configuration that it rejects.
func nextStartIsValid(h *cluster.Host) Decision {
	switch check := h.K0s.Config; {
	case check.Invalid:
		return refuse(RefusedNextStart, "correct that file first", "k0s on %s would not start with %s: %s", nameOf(h), check.File, check.Problem)
	case check.Problem != "":
		return refuse(RefusedUnseen, "make `k0s config validate` work there", "%s on %s could not be validated: %s",
			check.File, nameOf(h), check.Problem).briefly()
	}
	return proceed()
}

// noUpgradeUnderWay stands back for k0sctl and autopilot, each of which takes one
// controller down after another and knows nothing of muster. `k0sctl apply`
// takes no lock from v0.29.0 on, but uploads every binary before the first stop.
func (r *roll) noUpgradeUnderWay() Decision {
	for _, h := range r.controllers() {
		if staged := h.K0s.StagedBinary; staged != "" {
			return refuse(RefusedBusy, "let it finish, or delete that file if the upgrade was given up",
				"an upgrade is under way, since %s has just been put on %s", staged, nameOf(h))
		}
	}
	if state := r.obs.Objects.Autopilot; state != "" && r.objectsKnown() {
		return refuse(RefusedBusy, "let it finish, or delete the Plan if it is stuck",
			"an upgrade is under way, since autopilot's Plan is %s", state)
	}
	return proceed()
}
