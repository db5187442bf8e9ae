package etcd

import (
	"cmp"

	"muster/internal/plan"
	"muster/plays/internal/engine"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     plan.HostUnreachable,
		Severity: plan.Warning,
		Rank:     320,
		Summary:  "a host could not be read",
		Meaning: "The message gives the stage that failed: DNS, route, refused, timeout, host key, login or sudo. That " +
			"says nothing about the host's etcd, which may be well. It makes an audit incomplete (exit 4) and never " +
			"counts toward --fail-on.",
		Cure: "Try `ssh` to the host with the same user and key, then `sudo -n true` there.",
		Find: findUnreachable,
	})
}

func findUnreachable(r *engine.Report) {
	for i := range r.Obs.Hosts {
		if h := &r.Obs.Hosts[i]; h.Failure != nil {
			f := r.AboutHost(h, "%v", h.Failure)
			f.Remedy = cmp.Or(h.Failure.Remedy, f.Remedy)
		}
	}
}
