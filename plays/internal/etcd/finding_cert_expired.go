package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const CertExpired plan.Code = "cert-expired"

func init() {
	part.AddChecks(engine.Check{
		Code:     CertExpired,
		Severity: plan.Critical,
		Rank:     12,
		Summary:  "a certificate has expired",
		Meaning: "Connections that are open go on working, so the cluster may still have quorum. No new one can be made, and " +
			"muster may be unable to ask etcd. The data is sound.",
		Cure: "Renew the certificates. Restore nothing, and remove no member.",
		Play: plan.RenewCerts,
		Find: findExpiredCerts,
	})
}

func findExpiredCerts(r *engine.Report) {
	for _, h := range r.Examined() {
		now := h.Vitals.Time
		reportCerts(r, h, func(c cluster.Certificate) bool { return now.After(c.NotAfter) }, func(c cluster.Certificate) string {
			return fmt.Sprintf("expired on %s, and its clock says %s", view.Date(c.NotAfter), view.Date(now))
		})
	}
}
