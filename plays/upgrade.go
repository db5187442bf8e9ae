package plays

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/rollback"
	"muster/plays/internal/k0s/upgrade"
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
	verdict := s.Upgrade()
	d.Targets = s.Targets
	d.UpgradeNote = verdict.Note
	d.Gaps = append(d.Gaps, verdict.Gaps...)
	d.Complete = len(d.Gaps) == 0
	blocks := func(f plan.Finding) bool { return !verdict.NotDue && f.Fails(plan.Critical) }
	switch {
	case slices.ContainsFunc(d.Findings, func(f plan.Finding) bool { return blocks(f) && !slices.Contains(c.Accepted, f.Code) }):
		d.Upgrade = UpgradeIsBlocked
	case !d.Complete && s.QuorumLost():
		d.Upgrade = UpgradeIsUnknown
		d.UpgradeNote = "it has no quorum"
	case !d.Complete:
		d.Upgrade = UpgradeIsUnknown
		d.UpgradeNote = "part of it could not be seen"
	case verdict.Unknown:
		d.Upgrade = UpgradeIsUnknown
	case slices.ContainsFunc(d.Findings, blocks):
		d.Upgrade = UpgradeIsReady
		d.UpgradeNote = strings.TrimSuffix("an ignore rule accepts what would block it; "+verdict.Note, "; ")
	case verdict.NotDue && slices.ContainsFunc(d.Findings, func(f plan.Finding) bool { return f.Fails(plan.Critical) }):
		d.Upgrade = UpgradeIsReady
		d.UpgradeNote += ", but has a critical finding"
	default:
		d.Upgrade = UpgradeIsReady
	}
	// Without a gap of its own, such a verdict would give exit 0. A cluster that does not run k0s is not due.
	if d.Upgrade == UpgradeIsUnknown && verdict.Unknown && !verdict.NotDue && d.OnlyUnreachable() && (d.Complete || len(s.OwnHosts()) > 0) {
		d.Gaps = append(d.Gaps, "the upgrade could not be judged: "+verdict.Note)
		d.Complete = false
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
type Target struct {
	version controller.Version
	text    string
}

// String is the version as it was given, with a v in front.
func (t Target) String() string { return t.text }

// ParseTarget reads a k0s version such as v1.35.5+k0s.0 or 1.35.5.
func ParseTarget(text string) (Target, error) {
	version, err := controller.ParseVersion(text)
	return Target{version, "v" + strings.TrimPrefix(strings.TrimSpace(text), "v")}, err
}

// UpgradePath gives the targets as an audit stores them: each once, and the lowest first.
func UpgradePath(targets []Target) (path []string) {
	byVersion := func(a, b Target) int { return controller.CompareVersions(a.version, b.version) }
	for _, target := range slices.Compact(slices.SortedFunc(slices.Values(targets), byVersion)) {
		path = append(path, controller.FormatVersion(target.version))
	}
	return path
}

// LackingBuilds lists the binaries that an upgrade or a rollback of the cluster needs, and that the request has no file for.
func LackingBuilds(obs *cluster.Observation, request plan.Request) []plan.Build {
	s := distributions.StateOf(obs)
	switch {
	case !s.Has(request.Play) || s.Contested && !request.Play.Spec().Rebuilds:
		return nil
	case request.Play == plan.Rollback:
		return rollback.LackingBuilds(s, request)
	}
	return upgrade.LackingBuilds(s, request)
}

// Unwell says why a cluster that has been changed is no good sign for the next, or is empty.
// A warning counts only if the fault is a present one, or is that of a Node.
func Unwell(obs *cluster.Observation, accepted []plan.Code) string {
	s := distributions.StateOf(obs)
	for _, f := range s.Findings() {
		counts := f.Severity == plan.Critical || f.Severity == plan.Warning && (!f.Check.Latent || f.Code == etcd.NodeNotReady)
		if counts && !slices.Contains(accepted, f.Code) {
			return fmt.Sprintf("it has %s: %s", f.Code, f.Message)
		}
	}
	for _, w := range s.Workers() {
		if node := w.Vitals.Node; !view.WasRead(w) || node == nil || !node.Ready {
			return fmt.Sprintf("the Node of the worker %s is not seen to be Ready", w.ID)
		}
	}
	if gaps := s.Gaps(); len(gaps) > 0 && !slices.Contains(accepted, plan.HostUnreachable) {
		return gaps[0]
	}
	return ""
}

// FullName is a version as k0s names its releases, such as v1.35.5+k0s.0.
func FullName(version string) string { return controller.FullName(version) }
