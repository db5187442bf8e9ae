package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const CertNotYetValid plan.Code = "cert-not-yet-valid"

func init() {
	part.AddChecks(engine.Check{
		Code:     CertNotYetValid,
		Severity: plan.Critical,
		Rank:     13,
		Summary:  "a certificate is not valid yet",
		Meaning:  "Either the host's clock is behind, or it was ahead when the certificate was issued.",
		Cure:     "If the clock is behind, set it right. If it is right now, renew the certificates.",
		Play:     plan.RenewCerts,
		Find:     findEarlyCerts,
	})
}

func findEarlyCerts(r *engine.Report) {
	for _, h := range r.Examined() {
		now := h.Vitals.Time
		found := reportCerts(r, h, func(c cluster.Certificate) bool { return now.Before(c.NotBefore) }, func(c cluster.Certificate) string {
			return fmt.Sprintf("is not valid before %s, and its clock says %s", view.Date(c.NotBefore), view.Date(now))
		})
		for _, f := range found {
			if wrong := clockFault(r.State, h); wrong != "" {
				f.ByHand("Set the clock of %s right: %s. Renew nothing before that.", view.NameOf(h), wrong)
			}
		}
	}
}
