package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const CertExpiring plan.Code = "cert-expiring"

func init() {
	part.AddChecks(engine.Check{
		Code:     CertExpiring,
		Severity: plan.Warning,
		Rank:     192,
		Latent:   true,
		Summary:  "a certificate expires soon",
		Meaning: "It expires within --cert-warning, which is 30 days unless set. k0s renews its certificates only when it starts, " +
			"and kubeadm only in an upgrade. Neither ever renews a CA.",
		Cure: "Renew the certificates before that day.",
		Play: plan.RenewCerts,
		Find: findExpiringCerts,
	})
}

func findExpiringCerts(r *engine.Report) {
	for _, h := range r.Examined() {
		now := h.Vitals.Time
		endsSoon := func(c cluster.Certificate) bool { return view.ValidAt(c, now) && c.NotAfter.Sub(now) <= r.CertWarning }
		found := reportCerts(r, h, endsSoon, func(c cluster.Certificate) string {
			return fmt.Sprintf("ends on %s, in %s", view.Date(c.NotAfter), view.Span(c.NotAfter.Sub(now)))
		})
		if len(found) == 0 && h.Vitals.OldCertsLoaded {
			f := r.AboutHost(h, "on %s, kube-scheduler or kube-vip has run since before its certificate was replaced, and uses the old one",
				view.NameOf(h))
			f.Remedy = "Restart the static pods."
		}
	}
}
