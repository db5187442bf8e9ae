package k0s

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

// ConfigInvalid is a finding's code.
const ConfigInvalid spec.Code = "config-invalid"

func init() {
	addCheck(engine.Check{
		Code:     ConfigInvalid,
		Severity: spec.Warning,
		Rank:     10,
		Latent:   true,
		Summary:  "k0s would not start with the configuration on disk",
		Meaning: "`k0s config validate` rejects the file that the next start would read. A k0s that runs goes on until it " +
			"is restarted or its host reboots. Critical once it has stopped.",
		Cure: "Correct the file, until `k0s config validate --config FILE` passes. Do not restart k0s before that.",
		Find: findInvalidConfigs,
	})
}

func findInvalidConfigs(r *engine.Report) {
	for _, h := range r.Controllers() {
		if check := h.K0s.Config; check.Invalid && !r.NoMemberOn(h) {
			f := r.AboutHost(h, "on %s, k0s rejects %s: %s", view.NameOf(h), check.File, check.Problem)
			if h.K0s.Version == "" && !h.Etcd.Running {
				f.Severity = spec.Critical
			}
		}
	}
}
