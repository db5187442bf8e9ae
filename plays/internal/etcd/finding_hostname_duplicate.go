package etcd

import (
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const HostnameDuplicate plan.Code = "hostname-duplicate"

func init() {
	part.AddChecks(engine.Check{
		Code:     HostnameDuplicate,
		Severity: plan.Critical,
		Rank:     120,
		Latent:   true,
		Summary:  "two controllers have the same name",
		Meaning: "The names are equal if letter case is ignored. On k0s, the hosts share one EtcdMember and one Lease, and `k0s " +
			"etcd member-list` may show them as one.",
		Cure: cureRename,
		Play: plan.Rejoin,
		Find: findDuplicateNames,
	})
}

func findDuplicateNames(r *engine.Report) {
	all := r.NamedControllers()
	for n, c := range all {
		for k, other := range all {
			if i := slices.IndexFunc(c.Names, other.HasName); k != n && i >= 0 {
				f := reportName(r, c, "%q is also the name of %s", c.Names[i], other)
				f.Request.Hostname = freeName(all, c.Names[i])
				break
			}
		}
	}
}
