package plays

import (
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// Readiness is the verdict on a cluster's upgrade.
type Readiness string

// The values of Readiness.
const (
	// UpgradeIsReady: nothing stands in the way, or the cluster is at the target or past it.
	UpgradeIsReady Readiness = "ready"
	// UpgradeIsBlocked: the reasons are the critical findings.
	UpgradeIsBlocked Readiness = "blocked"
	// UpgradeIsUnknown: no blocker was found, but something could not be seen or judged.
	UpgradeIsUnknown Readiness = "unknown"
)

func (c Criteria) judgeUpgrade(s *engine.State, d *Diagnosis) {
	if len(s.Targets) == 0 {
		return
	}
	upgrade := s.Upgrade()
	d.Targets = s.Targets
	d.UpgradeNote = upgrade.Note
	d.Gaps = append(d.Gaps, upgrade.Gaps...)
	d.Complete = len(d.Gaps) == 0
	blocks := func(f plan.Finding) bool { return !upgrade.NotDue && f.Fails(plan.Critical) }
	switch {
	case slices.ContainsFunc(d.Findings, func(f plan.Finding) bool { return blocks(f) && !slices.Contains(c.Accepted, f.Code) }):
		d.Upgrade = UpgradeIsBlocked
	case !d.Complete && s.QuorumLost():
		d.Upgrade = UpgradeIsUnknown
		d.UpgradeNote = "it has no quorum"
	case !d.Complete:
		d.Upgrade = UpgradeIsUnknown
		d.UpgradeNote = "part of it could not be seen"
	case upgrade.Unknown:
		d.Upgrade = UpgradeIsUnknown
	case slices.ContainsFunc(d.Findings, blocks):
		d.Upgrade = UpgradeIsReady
		d.UpgradeNote = strings.TrimSuffix("an ignore rule accepts what would block it; "+upgrade.Note, "; ")
	case upgrade.NotDue && slices.ContainsFunc(d.Findings, func(f plan.Finding) bool { return f.Fails(plan.Critical) }):
		d.Upgrade = UpgradeIsReady
		d.UpgradeNote += ", but has a critical finding"
	default:
		d.Upgrade = UpgradeIsReady
	}
}

// ServingHosts lists the cluster's k0s controllers whose API server is ready.
func ServingHosts(obs *cluster.Observation) (ids []cluster.HostID) {
	for _, h := range view.New(obs).Examined() {
		if h.Distribution == cluster.K0s && h.Vitals.API == cluster.Ready {
			ids = append(ids, h.ID)
		}
	}
	return ids
}

// A Target is a k0s release that a cluster is to be upgraded to.
type Target struct{ version controller.Version }

// ParseTarget reads a k0s version such as v1.35.5+k0s.0 or 1.35.5.
func ParseTarget(text string) (Target, error) {
	version, err := controller.ParseVersion(text)
	return Target{version}, err
}

// UpgradePath gives the targets as an audit stores them: each once, and the lowest first.
func UpgradePath(targets []Target) (path []string) {
	byVersion := func(a, b Target) int { return controller.CompareVersions(a.version, b.version) }
	for _, target := range slices.Compact(slices.SortedFunc(slices.Values(targets), byVersion)) {
		path = append(path, controller.FormatVersion(target.version))
	}
	return path
}
