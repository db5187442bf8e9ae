package plays

import (
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s"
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

func (c Criteria) path() (path []string) {
	for _, v := range slices.Compact(slices.SortedFunc(slices.Values(c.Targets), k0s.CompareVersions)) {
		if text := k0s.FormatVersion(v); text != "" {
			path = append(path, text)
		}
	}
	return path
}

func (c Criteria) judgeUpgrade(s *engine.State, d *Diagnosis) {
	if len(s.Targets) == 0 {
		return
	}
	upgrade := s.Upgrade()
	d.Targets = s.Targets
	d.UpgradeNote = upgrade.Note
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
		d.UpgradeNote = "an ignore rule accepts what would block it"
	case upgrade.NotDue && slices.ContainsFunc(d.Findings, func(f plan.Finding) bool { return f.Fails(plan.Critical) }):
		d.Upgrade = UpgradeIsReady
		d.UpgradeNote += ", but has a critical finding"
	default:
		d.Upgrade = UpgradeIsReady
	}
}

// Version is a k0s release. The zero value is an unknown one.
type Version = k0s.Version

// ParseVersion reads a k0s version such as v1.35.5+k0s.0 or 1.35.5.
func ParseVersion(text string) (Version, error) { return k0s.ParseVersion(text) }
