package upgrade

import (
	"cmp"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// oldestSupported is the first line that the plays are tested on.
var oldestSupported = controller.Version{Minor: 30}

func init() {
	Part.AddChecks(engine.Check{
		Code:     "version-unsupported",
		Severity: plan.Info,
		Rank:     330,
		Latent:   true,
		Summary:  "k0s is older than the oldest version that muster is tested on",
		Meaning: "muster audits such a cluster, but refuses every play on it. It checks both the running k0s and the one on disk, " +
			"on every controller.",
		Cure: "Upgrade k0s to " + controller.FormatVersion(oldestSupported) + " or later, and make any repair before that by hand.",
		Find: findUnsupportedVersion,
	})
}

func findUnsupportedVersion(r *engine.Report) {
	if h, version := firstUnsupported(r.State); h != nil {
		r.AboutCluster("%s has k0s %s, so muster will change nothing in this cluster", view.NameOf(h), version)
	}
}

// VersionIsSupported refuses a k0s that is older than any which muster is tested on.
func VersionIsSupported(s *engine.State) plan.Decision {
	if h, version := firstUnsupported(s); h != nil {
		return engine.Refuse(plan.RefusedUnsupported, "%s has k0s %s, and muster is tested on %s and later",
			view.NameOf(h), version, controller.FormatVersion(oldestSupported)).Remedy("make this repair by hand, or upgrade k0s first")
	}
	return engine.Go()
}

func firstUnsupported(s *engine.State) (*cluster.Host, string) {
	for _, h := range s.Controllers() {
		if version := cmp.Or(ifTooOld(h.K0s.Version), ifTooOld(h.K0s.DiskVersion)); version != "" {
			return h, version
		}
	}
	return nil, ""
}

// ifTooOld returns the version if it is unsupported, and "" if it is supported or could not be parsed.
// The first releases of k0s were numbered v0.x, which [controller.ParseVersion] rejects.
func ifTooOld(text string) string {
	v := controller.VersionOf(text)
	if strings.HasPrefix(text, "v0.") || v.Known() && v.Before(oldestSupported) {
		return text
	}
	return ""
}
