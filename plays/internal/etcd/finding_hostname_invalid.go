package etcd

import (
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const HostnameInvalid plan.Code = "hostname-invalid"

func init() {
	part.AddChecks(engine.Check{
		Code:     HostnameInvalid,
		Severity: plan.Critical,
		Rank:     110,
		Latent:   true,
		Summary:  "a hostname is not a valid Kubernetes name",
		Meaning: "Even in lower case, the name is not made of letters, digits, hyphens and dots alone. k0s cannot write the " +
			"host's EtcdMember, and from v1.34.4 on it exits at each start.",
		Cure:      cureRename,
		AloneCure: "Give the host a valid name, and restart the controller. The data stays.",
		Play:      plan.Rejoin,
		Find:      findInvalidNames,
	})
}

func findInvalidNames(r *engine.Report) {
	all := r.NamedControllers()
	for _, c := range all {
		if i := slices.IndexFunc(c.Names, func(name string) bool { return !view.ValidName(name) }); i >= 0 {
			f := reportName(r, c, "%q is not a valid name: use letters, digits, hyphens and dots", c.Names[i])
			f.Request.Hostname = freeName(all, c.Names[i])
		}
	}
}
