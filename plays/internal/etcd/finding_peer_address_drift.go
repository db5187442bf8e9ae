package etcd

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const codeAddressDrift plan.Code = "peer-address-drift"

// addressDriftCheck is for the distributions whose probe says at which address etcd runs, and would start.
var addressDriftCheck = engine.Check{
	Code:     codeAddressDrift,
	Severity: plan.Warning,
	Rank:     46,
	Latent:   true,
	Summary:  "etcd knows a member at another address than its host uses",
	Meaning: "The address in etcd's list is not the configured one, is no longer on the host, or floats between hosts. " +
		"A restore on another machine leaves it so. It is critical if the member already runs elsewhere and is cut off.",
	Cure: "Configure the address that is in etcd's list. If that floats or is gone, configure a fixed one. " +
		"Once etcd runs there, update-peer-url tells the cluster.",

	ForbidsReboot: engine.OfItsHost,
	Find:          findAddressDrift,
}

func findAddressDrift(r *engine.Report) {
	for _, m := range r.Members {
		if !m.Started() || !r.HasData(m.Host) || AddressDrift(m) == "" {
			continue
		}
		f := r.AboutMember(m, "%s", AddressDrift(m))
		// Only on k0s can rejoin move a member. On other distributions, the certificates would still name the old address.
		rejoinMoves := m.Host.Distribution == cluster.K0s
		switch moved := movedTo(m); {
		case moved != "":
			f.Message = fmt.Sprintf("etcd knows it at %s, which is not an address of %s; it runs at %s", m.PeerURL(), m.Host.ID, moved)
			f.Remedy = "Tell etcd the member's new peer URL. No peer can reach it until then, and nothing can join."
			if r.Only() != nil {
				f.Message = fmt.Sprintf("etcd knows it at %s, and it runs at %s", m.PeerURL(), moved)
				f.Remedy = "Tell etcd the member's new peer URL. Nothing is restarted."
			}
			f.Request = plan.Request{Play: plan.UpdatePeerURL, Member: m.ID}
			f.Explains = true
			f.ComesFirst = r.Confirmed
			if !m.IsHealthy() {
				f.Severity = plan.Critical
			}
		case r.Only() != nil && rejoinMoves && !m.At(m.Host.K0s.FloatingAddresses...):
			f.Remedy = "Go back to the old address, or restart k0s at the new one. The data stays."
			f.Request = plan.Request{Play: plan.Rejoin, Member: m.ID}
		case view.LacksAddress(m.Host, m.PeerAddress()) && len(r.Members) > 1 && rejoinMoves:
			// The old address cannot be set again once the host has lost it.
			f.Remedy = "Give the host its old address back, or have it rejoin at the new one."
			f.Request = plan.Request{Play: plan.Rejoin, Member: m.ID}
		}
	}
}

// movedTo returns the peer URL at which the member runs, if that has replaced the one in etcd's list. Otherwise it is empty.
// The host must have the new address, and must have lost the old one.
// A cluster's only member may still have the old address, since no peer could be using that.
func movedTo(m *view.Member) string {
	h := m.Host
	address := cmp.Or(h.K0s.PeerAddress, h.Pod.PeerAddress)
	stays := view.SameAddress(cmp.Or(h.K0s.ConfiguredPeerAddress, address), address) && !slices.Contains(h.K0s.FloatingAddresses, address)
	listed, err := url.Parse(m.PeerURL())
	hasLeft := view.LacksAddress(h, m.PeerAddress()) || len(view.KnownMembers(h)) == 1 && !m.At(address)
	if err != nil || !h.Etcd.Running || !hasLeft || !view.HasAddress(h, address) || !stays {
		return ""
	}
	listed.Host = net.JoinHostPort(address, listed.Port())
	return listed.String()
}

// AddressDrift says why the member's peers might not find it after a restart, if they might not.
func AddressDrift(m *view.Member) string {
	h := m.Host
	address := m.PeerAddress()
	switch next := cmp.Or(h.K0s.ConfiguredPeerAddress, h.K0s.PeerAddress, h.Pod.PeerAddress); {
	case m.At(h.K0s.FloatingAddresses...):
		return fmt.Sprintf("its peer address %s is a floating one, which moves between controllers", address)
	case next != "" && !m.At(next):
		return fmt.Sprintf("etcd knows it at %s, but the next start would use %s", address, next)
	case view.LacksAddress(h, address):
		return fmt.Sprintf("etcd knows it at %s, which is not an address of %s", address, h.ID)
	}
	return ""
}
