package upgrade

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// Assess says whether an upgrade is due, and whether it can be judged.
func Assess(s *engine.State) engine.Upgrade {
	r := routeOf(s)
	target := controller.VersionOf(s.Targets[len(s.Targets)-1])
	upgrade := engine.Upgrade{HalfDone: r.halfDone(s), Gaps: unreadWorkers(s)}
	switch {
	case !r.start.Known():
		upgrade.Unknown, upgrade.Note = true, "no controller reports a version of k0s"
	case slices.ContainsFunc(upgradedHosts(s), func(h *cluster.Host) bool { return !controller.ReleaseOn(h).Known() }):
		upgrade.Unknown, upgrade.Note = true, "a controller does not report its version of k0s"
	case len(r.allHops()) == 0 && r.start == target:
		upgrade.NotDue, upgrade.Note = true, "it runs the target version already"
	case len(r.allHops()) == 0:
		return engine.Upgrade{NotDue: true, Note: "it is past the target version already"}
	case target.Minor > newestLineWithRules:
		upgrade.Unknown, upgrade.Note = true, fmt.Sprintf("muster knows what blocks an upgrade only up to k0s 1.%d", newestLineWithRules)
	case r.missingFact(s) != "":
		upgrade.Unknown, upgrade.Note = true, r.missingFact(s)
	default:
		upgrade.Note = strings.Join(r.caveats(s, target), "; ")
	}
	return upgrade
}

func unreadWorkers(s *engine.State) (gaps []string) {
	if s.Obs.Upgrade == nil {
		return nil
	}
	for _, w := range s.Obs.Upgrade.Workers {
		if w.Failure != nil {
			gaps = append(gaps, fmt.Sprintf("the worker %s could not be read (%v)", w.ID, w.Failure))
		}
	}
	return gaps
}

func (r route) missingFact(s *engine.State) string {
	for _, h := range r.allHops() {
		for _, requirement := range Requirements {
			for _, host := range hostsDueFor(s, h) {
				if h.reaches(requirement.From) && requirement.unseen != nil && requirement.unseen(host) != "" {
					return requirement.unseen(host)
				}
			}
		}
	}
	switch facts := s.Obs.Upgrade; {
	case facts == nil && s.Obs.ListedWorkers > 0:
		return "its workers were not read, as the audit that saved this observation had no --target-version"
	case facts != nil && facts.Problem != "":
		return "its Nodes and the APIs in use could not be read: " + facts.Problem
	}
	return ""
}

// caveats are what a person should know of a cluster that is ready.
func (r route) caveats(s *engine.State, target controller.Version) (notes []string) {
	switch t := s.Tally(); {
	case len(r.stops) == 0:
		notes = append(notes, "only its workers are left to upgrade")
	case len(upgradedHosts(s)) == 1:
		notes = append(notes, "it is upgraded with an outage, since it has one controller")
	case t.Voters > 0 && t.Margin() == 0:
		notes = append(notes, "it is upgraded with an outage, since its quorum needs every voter")
	}
	if s.Obs.Upgrade == nil {
		notes = append(notes, "its Nodes and the APIs in use were not read, as the audit that saved this observation had no --target-version")
	} else if unseen := unseenNodes(s); unseen > 0 {
		notes = append(notes, view.Count(unseen, "Node")+" could not be seen, for lack of an entry in the inventory")
	}
	exchangesDropIns := func(h hop) bool {
		return h.reaches(containerd2) && slices.ContainsFunc(hostsDueFor(s, h), hasNextDropIns)
	}
	if slices.ContainsFunc(r.allHops(), exchangesDropIns) {
		notes = append(notes, "containerd's drop-ins must be exchanged with the binary, as the play upgrade does")
	}
	if patch, listed := newestPatches[target.Minor]; listed && patch < target.Patch || newestRelease.Before(target) {
		newest := controller.Release(target.Minor, patch)
		if !listed {
			newest = newestRelease
		}
		notes = append(notes,
			"the target is later than "+controller.FormatVersion(newest)+", where muster's table ends, so read its release notes too")
	}
	return notes
}

func hasNextDropIns(h *cluster.Host) bool { return len(h.K0s.Kubelet.NextDropIns) > 0 }
