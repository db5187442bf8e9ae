package etcd

import (
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "service-disabled",
		Severity: plan.Warning,
		Rank:     191,
		Latent:   true,
		Summary:  "a controller would not start at boot",
		Meaning:  "The service that starts its etcd is not enabled. That is k0scontroller, the kubelet, or etcd's own.",
		Cure:     "Enable the service.",

		ForbidsReboot: engine.OfItsHost,
		OnlyAtBoot:    true,
		Find:          findDisabled,
	})
}

func findDisabled(r *engine.Report) {
	for _, h := range r.Examined() {
		service := view.ServiceOf(h)
		// A recover or a restore disables the service on purpose, and it must stay so until that run is finished.
		onPurpose := h.Unfinished != nil || r.CutOffRebuild() != nil || r.AtWork() && !service.Active
		if service.Init != "" && !service.Enabled && !onPurpose && (slices.Contains(r.OwnHosts(), h) || service.Active) {
			f := r.AboutHost(h, "%s is not enabled on %s, so it would not start at boot", serviceOpOf(h).Name, view.NameOf(h))
			f.ByHand("Run `%s` on %s.", serviceOpOf(h).Enable(), view.NameOf(h))
		}
	}
}
