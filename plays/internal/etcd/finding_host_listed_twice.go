package etcd

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const HostListedTwice plan.Code = "host-listed-twice"

func init() {
	part.AddChecks(engine.Check{
		Code:     HostListedTwice,
		Severity: plan.Warning,
		Rank:     220,
		Summary:  "two entries of the inventory are the same machine",
		Meaning: "Both entries, in one cluster or in two, gave the same boot ID, root mount, hostname and address. muster counts " +
			"the machine once. Other tools may restart it twice, or count it as two controllers.",
		Cure: "Take one of the two entries out of the inventory, or correct it if it was meant for another host.",
		Find: findAliases,
	})
}

func findAliases(r *engine.Report) {
	for i := range r.Listed {
		h := &r.Listed[i]
		if first := r.SameAs(h.ID); first != "" {
			f := r.About(string(h.ID), "%s and %s are one machine, %s, which is counted once", first, h.ID, h.Hostname)
			f.Host = h.ID
		}
	}
}
