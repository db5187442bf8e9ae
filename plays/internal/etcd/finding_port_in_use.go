package etcd

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "port-in-use",
		Severity: plan.Critical,
		Rank:     17,
		Summary:  "another program holds a port that the controller needs",
		Meaning:  "It is often an etcd that was installed as a package, or one that an earlier k0s has left behind. The data is sound.",
		Cure:     "Find that program with `ss -ltnp`, and stop it or move it.",

		ForbidsReboot: engine.OfItsHost,
		Find:          findPortsInUse,
	})
}

func findPortsInUse(r *engine.Report) {
	for _, f := range reportFailing(r, view.PortInUse) {
		f.ByHand("Find the program on that port with `ss -ltnp` on %s, and stop it. The controller then starts by itself.",
			view.NameOf(r.Host(f.Host)))
	}
}
