package k0s

import (
	"cmp"
	"net"

	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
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
	keyless := view.Certificates(h, func(c cluster.Certificate) bool { return c.KeyMissing })
	if len(keyless) > 0 && h.K0s.Storage == cluster.ManagedEtcd && h.Etcd.HasData {
		return engine.Refuse(spec.RefusedNextStart, "the key of %s is not on %s, so k0s would write a new CA over it",
			keyless[0].File, view.NameOf(h)).Remedy("put the key back first")
	}
	return etcd.NextStartKeepsMembers(h)
}

// failedStart is the Failed of each rule that starts k0s on the step's host.
func failedStart(s *engine.State, step spec.Step) string { return s.FailedStart(step.Start, step.Host) }

func validateHost(step spec.Step, needs *op.Needs) {
	needs.Validate = append(needs.Validate, step.Host)
}

// noUpgradeUnderWay stands back for k0sctl and autopilot, which know nothing of muster.
func noUpgradeUnderWay(s *engine.State) engine.Decision {
	if upgrade := etcd.UpgradeUnderWay(s); upgrade.Sign != "" {
		return engine.Refuse(spec.RefusedBusy, "an upgrade is under way, since %s", upgrade.Sign).Remedy("%s", upgrade.WayOut)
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
