package etcd

import (
	"cmp"
	"fmt"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const AddressGone plan.Code = "address-gone"

func init() {
	part.AddChecks(engine.Check{
		Code:     AddressGone,
		Severity: plan.Critical,
		Rank:     15,
		Summary:  "etcd cannot listen at an address that its host no longer has",
		Meaning:  "The host has another address than the one that etcd is told to use, as after a new DHCP lease. Its data is sound.",
		Cure:     "Give the host its old address back. Or put the new one into its configuration, and have it rejoin.",
		Play:     plan.Rejoin,

		ForbidsReboot: engine.OfItsHost,
		Find:          findGoneAddresses,
	})
}

func findGoneAddresses(r *engine.Report) {
	found := reportFailing(r, view.AddressGone)
	if h := r.Only(); h != nil && len(found) == 0 && isStoppedAtOldAddress(h) {
		// The audit would otherwise advise a start, which is bound to fail.
		f := r.AboutHost(h, "etcd on %s is set to listen at %s", view.NameOf(h), h.K0s.ConfiguredPeerAddress)
		f.Explains = true
		found = append(found, f)
	}
	for _, f := range found {
		h := r.Host(f.Host)
		f.Message += fmt.Sprintf(". The host now has %s, and its data is sound", cmp.Or(strings.Join(h.Addresses, ", "), "another address"))
		old := "its old address"
		if m := r.MemberOn(h); m != nil {
			old = m.PeerAddress()
		}
		switch configured := h.K0s.ConfiguredPeerAddress; {
		case r.Only() != nil:
			f.Remedy = fmt.Sprintf("Give the host %s back, or put the new one into its configuration. The data stays.", old)
			// The cure includes a start, so an invalid configuration must be corrected before it.
			f.ComesFirst = !h.K0s.Config.Invalid
		case f.Request.Play == "":
			f.ByHand("Give %s back to %s. Or remove its member, and join the host again at the new address.", old, view.NameOf(h))
		case configured == "" || view.HasAddress(h, configured):
			f.Remedy = fmt.Sprintf("Have it rejoin at the new address, or give it %s back.", old)
		default:
			f.ByHand("Give %s back to %s, or replace %s in its k0s.yaml by the new address and run `%s`.",
				old, view.NameOf(h), configured, r.Command(f.Request))
		}
	}
}

func isStoppedAtOldAddress(h *cluster.Host) bool {
	return h.Etcd.HasData && !h.Etcd.Running && view.LacksAddress(h, h.K0s.ConfiguredPeerAddress)
}
