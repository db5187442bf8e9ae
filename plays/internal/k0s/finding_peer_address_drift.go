package k0s

import (
	"cmp"
	"fmt"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	addCheck(engine.Check{
		Code:     "peer-address-drift",
		Severity: plan.Warning,
		Rank:     250,
		Latent:   true,
		Summary:  "the next start would change a member's address",
		Meaning: "The address in etcd's list is not the configured one, is no longer on the host, or floats between hosts. " +
			"After a restart its peers may not find it.",
		Cure: "Set spec.storage.etcd.peerAddress to the address in etcd's list. If that address floats or is gone, set " +
			"a fixed one and have the host rejoin.",

		ForbidsReboot: engine.OfItsHost,
		Find:          findAddressDrift,
	})
}

func findAddressDrift(r *engine.Report) {
	for _, m := range r.Members {
		if m.Started() && r.HasData(m.Host) && addressDrift(m) != "" {
			f := r.AboutMember(m, "%s", addressDrift(m))
			// The old address cannot be set again once the host has lost it.
			if view.LacksAddress(m.Host, m.PeerAddress()) && len(r.Members) > 1 {
				f.Remedy = "Give the host its old address back, or have it rejoin at the new one."
				f.Request = plan.Request{Play: plan.Rejoin, Member: m.ID}
			}
		}
	}
}

// addressDrift says why the member's peers might not find it after a restart, if they might not.
func addressDrift(m *view.Member) string {
	h := m.Host
	address := m.PeerAddress()
	switch next := cmp.Or(h.K0s.ConfiguredPeerAddress, h.K0s.PeerAddress); {
	case m.At(h.K0s.FloatingAddresses...):
		return fmt.Sprintf("its peer address %s is a floating one, which moves between controllers", address)
	case next != "" && !m.At(next):
		return fmt.Sprintf("etcd knows it at %s, but the next start would use %s", address, next)
	case view.LacksAddress(h, address):
		return fmt.Sprintf("etcd knows it at %s, which is not an address of %s", address, h.ID)
	}
	return ""
}
