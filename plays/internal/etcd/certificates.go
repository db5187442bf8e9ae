package etcd

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// curesByHand are for the certificates that renew-certs leaves alone.
var curesByHand = map[cluster.CertUse]string{
	cluster.CertCA: "Replace the CA by your distribution's procedure, on all hosts together. muster never touches a CA.",
	cluster.CertKubelet: "In that file, replace the certificate and its key with client-certificate and client-key, both " +
		"/var/lib/kubelet/pki/kubelet-client-current.pem, which the kubelet renews. Then restart the kubelet.",
}

// reportCerts reports the host's certificates that fit, in up to three findings, since their cures differ.
// One is for the CAs, one for kubelet.conf, and one for the rest.
// describe is given the certificate of each group that expires first.
func reportCerts(
	r *engine.Report, h *cluster.Host, fits func(cluster.Certificate) bool, describe func(cluster.Certificate) string,
) (found []*engine.Found) {
	for _, cure := range []string{curesByHand[cluster.CertCA], "", curesByHand[cluster.CertKubelet]} {
		certs := view.Certificates(h, func(c cluster.Certificate) bool { return fits(c) && curesByHand[c.Use] == cure })
		if len(certs) == 0 {
			continue
		}
		f := r.AboutHost(h, "on %s, %s %s%s", view.NameOf(h), certs[0].File, describe(certs[0]), describeOtherCerts(certs[1:]))
		f.Explains = f.Severity == plan.Critical && (certs[0].Use == cluster.CertCA || cure == "" && view.EtcdCertsUnusable(h))
		if cure != "" {
			f.ByHand("%s", cure)
		}
		found = append(found, f)
	}
	return found
}

func describeOtherCerts(certs []cluster.Certificate) string {
	if len(certs) == 0 {
		return ""
	}
	var names []string
	for _, c := range certs {
		name := path.Base(c.File)
		if path.Base(path.Dir(c.File)) == "etcd" {
			name = "etcd/" + name
		}
		names = append(names, name)
	}
	return fmt.Sprintf("; the same goes for %s", strings.Join(names, ", "))
}

// certFault returns a finding's code and a reason if the host's certificates must be renewed. Otherwise the code is empty.
func certFault(s *engine.State, h *cluster.Host) (plan.Code, string) {
	leaves := view.RenewableCerts(h)
	now := h.Vitals.Time
	early := slices.IndexFunc(leaves, func(c cluster.Certificate) bool { return now.Before(c.NotBefore) })
	switch {
	case len(leaves) == 0:
	case now.After(leaves[0].NotAfter):
		return CertExpired, fmt.Sprintf("%s expired on %s", leaves[0].File, view.Date(leaves[0].NotAfter))
	case early >= 0:
		return CertNotYetValid, fmt.Sprintf("%s is not valid before %s", leaves[early].File, view.Date(leaves[early].NotBefore))
	case leaves[0].NotAfter.Sub(now) <= s.CertWarning:
		return CertExpiring, fmt.Sprintf("%s ends on %s", leaves[0].File, view.Date(leaves[0].NotAfter))
	}
	return "", ""
}
