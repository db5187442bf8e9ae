package etcd

import (
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     plan.HostnameMixedCase,
		Severity: plan.Critical,
		Rank:     130,
		Latent:   true,
		Summary:  "a controller's name has upper case in it",
		Meaning: "etcd keeps the letter case of a name, but the EtcdMember's name is in lower case. A k0s that matches the two by " +
			"name cannot remove this member, and mkectl refuses to add or remove any node. The severity is info where k0s " +
			"matches by ID (from v1.35.5 in the 1.35 line, and from v1.36.1), on kine, on external etcd, and on kubeadm and " +
			"OpenShift.",
		Cure:      "Upgrade k0s to v1.35.5, or to v1.36.1 or later. Or have the controller rejoin under a lower-case name.",
		AloneCure: "Give the host its name in lower case, and restart k0s. The data stays.",
		Play:      plan.Rejoin,
		Find:      findMixedCase,
		Refine:    harmlessByDefault,
	})
}

func findMixedCase(r *engine.Report) {
	for _, c := range r.NamedControllers() {
		if i := slices.IndexFunc(c.Names, view.MixedCase); i >= 0 {
			reportName(r, c, "%q has upper case in it", c.Names[i])
		}
	}
}

func harmlessByDefault(_ *engine.State, f *engine.Found) {
	Harmless(f, "harmless, since only k0s looks members up by a lower-cased name")
}

// Harmless turns a finding into information, and says why.
func Harmless(f *engine.Found, why string) {
	f.Severity = plan.Info
	f.Message += "; " + why
	f.ByHand("Nothing needs to be done.")
}
