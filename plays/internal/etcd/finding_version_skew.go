package etcd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const VersionSkew plan.Code = "version-skew"

func init() {
	part.AddChecks(engine.Check{
		Code:     VersionSkew,
		Severity: plan.Warning,
		Rank:     194,
		Latent:   true,
		Summary:  "the controllers do not all run one version",
		Meaning: "An upgrade has stopped halfway, or the binary on a controller's disk is not the one that it runs. The finding " +
			"is critical if the controllers are more than one minor version apart. It is not reported while an upgrade is " +
			"making progress.",
		Cure: "Finish the upgrade. On k0s, the play upgrade does that whichever tool began it.",
		Find: findVersionSkew,

		BlocksUpgrade:  true,
		CuredByUpgrade: true,
	})
}

func findVersionSkew(r *engine.Report) {
	if upgrade := UpgradeUnderWay(r.State); upgrade.Sign != "" && !upgrade.Stuck {
		return
	}
	// A distribution's version implies that of its etcd, so one finding is enough.
	if !reportSkew(r, "", distributionVersion) {
		reportSkew(r, "etcd ", func(h *cluster.Host) string { return h.Etcd.Status.Version })
	}
	for _, h := range r.Examined() {
		if k := h.K0s; k.Version != "" && k.DiskVersion != "" && k.Version != k.DiskVersion {
			f := r.AboutHost(h, "%s runs k0s %s, and its next start would run %s", view.NameOf(h), k.Version, k.DiskVersion)
			f.ByHand("Put the old binary back on %s, or finish the upgrade %s.", view.NameOf(h), howToUpgrade(r, k.DiskVersion))
		}
	}
}

func reportSkew(r *engine.Report, program string, versionOf func(*cluster.Host) string) bool {
	hosts := map[string][]*cluster.Host{}
	for _, h := range r.Examined() {
		if _, err := semver.NewVersion(versionOf(h)); err == nil {
			hosts[versionOf(h)] = append(hosts[versionOf(h)], h)
		}
	}
	if len(hosts) < 2 {
		return false
	}
	versions := slices.SortedFunc(maps.Keys(hosts), func(a, b string) int {
		return cmp.Or(semver.MustParse(a).Compare(semver.MustParse(b)), cmp.Compare(a, b))
	})
	newest := versions[len(versions)-1]
	var parts []string
	var lagging []*cluster.Host
	for _, version := range versions {
		parts = append(parts, fmt.Sprintf("%s%s on %s", program, version, view.HostList(hosts[version])))
		if version != newest {
			lagging = append(lagging, hosts[version]...)
		}
	}
	f := r.AboutCluster("the controllers have %s", strings.Join(parts, ", and "))
	f.ByHand("Upgrade %s to %s%s, one at a time, %s.", view.HostList(lagging), program, newest, howToUpgrade(r, newest))
	if semver.MustParse(newest).Minor() > semver.MustParse(versions[0]).Minor()+1 {
		f.Severity = plan.Critical
		f.ByHand("Upgrade %s one minor version at a time, up to %s%s.", view.HostList(lagging), program, newest)
	}
	return true
}

// howToUpgrade returns a phrase for the text of a remedy.
// The upgrade is never a finding's Command, since a script may run that without reading it.
func howToUpgrade(r *engine.Report, version string) string {
	if !r.Has(plan.Upgrade) || r.Obs.MKE4 || !strings.HasPrefix(version, "v1.") {
		return "with the tool that began it"
	}
	return "with `" + r.Command(plan.Request{Play: plan.Upgrade, Targets: []string{version}}) + "`"
}
