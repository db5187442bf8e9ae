package k0s

import (
	"cmp"
	"net"

	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

// nextStartIsValid keeps k0s from being stopped, or started, with a configuration that it rejects.
func nextStartIsValid(h *cluster.Host) engine.Decision {
	switch check := h.K0s.Config; {
	case check.Invalid:
		return engine.Refuse(spec.RefusedNextStart, "k0s on %s would not start with %s: %s", view.NameOf(h), check.File, check.Problem).
			Remedy("correct that file first")
	case check.Problem != "":
		return engine.Refuse(spec.RefusedUnseen, "%s on %s could not be validated: %s", check.File, view.NameOf(h), check.Problem).
			Remedy("make `k0s config validate` work there").MayClear()
	}
	return engine.Go()
}

func validateHost(step spec.Step, needs *op.Needs) {
	needs.Validate = append(needs.Validate, step.Host)
}

// noUpgradeUnderWay stands back for k0sctl and autopilot, each of which takes one
// controller down after another and knows nothing of muster. `k0sctl apply`
// takes no lock from v0.29.0 on, but uploads every binary before the first stop.
func noUpgradeUnderWay(s *engine.State) engine.Decision {
	for _, h := range s.Controllers() {
		if staged := h.K0s.StagedBinary; staged != "" {
			return engine.Refuse(spec.RefusedBusy, "an upgrade is under way, since %s has just been put on %s", staged, view.NameOf(h)).
				Remedy("let it finish, or delete that file if the upgrade was given up")
		}
	}
	if state := s.Obs.Objects.Autopilot; state != "" && s.APIAnswered() {
		return engine.Refuse(spec.RefusedBusy, "an upgrade is under way, since autopilot's Plan is %s", state).
			Remedy("let it finish, or delete the Plan if it is stuck")
	}
	return engine.Go()
}

// nextAddress is where the host's etcd will listen after its next start.
func nextAddress(s *engine.State, h *cluster.Host) string {
	var inEtcd, onInterface string
	if m := s.MemberOn(h); m != nil {
		inEtcd = m.PeerAddress()
	}
	if len(h.Addresses) > 0 {
		onInterface = h.Addresses[0]
	}
	return cmp.Or(h.K0s.ConfiguredPeerAddress, h.K0s.PeerAddress, inEtcd, h.PrivateAddress, onInterface, h.Address)
}

// peerURL has the scheme and the port that k0s always uses.
func peerURL(address string) string { return "https://" + net.JoinHostPort(address, "2380") }
