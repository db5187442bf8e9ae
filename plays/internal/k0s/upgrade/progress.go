package upgrade

import (
	"path"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// A progress is how far one host has come in one hop. It is all that keeps a resume from upgrading a host twice.
//
// Take the hop from A to B, in a path that goes on to C. muster keeps the old binary before it stops a host.
//
//	Runs      On disk   Kept   Progress   How that came about
//	A         A         -      due
//	A         B         -      due        k0sctl or a person has put B there.
//	stopped   A or B    A      due        The host lost power in muster's swap, or a person has stopped a B that failed.
//	starting  B         any    started
//	B         B         any    started    Whoever did that, it is only waited for.
//	stopped   B         B      passed     The hop to C has stopped it.
//	any       C         any    passed
type progress int

const (
	unknown progress = iota
	due
	started
	passed
)

func progressOf(h *cluster.Host, to string) progress {
	if !view.WasRead(h) || h.Service.Init == "" {
		return unknown
	}
	switch k := h.K0s; {
	case controller.VersionOf(to).Before(controller.VersionOf(k.DiskVersion)):
		return passed
	case !isAtLeast(k.DiskVersion, to) || k.Version != "" && !isAtLeast(k.Version, to):
		return due
	case slices.ContainsFunc(keptVersions(h), func(version string) bool { return isAtLeast(version, to) }) && !h.Service.Active:
		return passed
	case !h.Service.Active:
		return due
	}
	return started
}

func isAtLeast(version, to string) bool { return controller.CompareBuilds(version, to) >= 0 }

// keptVersions lists the versions whose binaries upgrades have kept on the host.
func keptVersions(h *cluster.Host) (versions []string) {
	for _, l := range h.Leftovers {
		if version := op.KeptVersion(h.K0s.Binary, l.Path); version != "" {
			versions = append(versions, version)
		}
	}
	return versions
}

// keptBinariesAfter lists the paths of the kept binaries that are newer than the version.
func keptBinariesAfter(h *cluster.Host, version string) (files []string) {
	for _, l := range h.Leftovers {
		if kept := op.KeptVersion(h.K0s.Binary, l.Path); kept != "" && !isAtLeast(version, kept) {
			files = append(files, l.Path)
		}
	}
	return files
}

// KeptBinary returns the path of the newest binary that the host has kept of a version that fits, or "".
func KeptBinary(h *cluster.Host, fits func(version string) bool) (file string) {
	newest := ""
	for _, l := range h.Leftovers {
		if version := op.KeptVersion(h.K0s.Binary, l.Path); version != "" && fits(version) && isAtLeast(version, newest) {
			file, newest = l.Path, version
		}
	}
	return file
}

// oldBinary returns the path under which this hop has kept the host's old binary. It is empty if the hop has not begun on the host.
func oldBinary(h *cluster.Host, listed plan.HopHost, to string) string {
	return KeptBinary(h, func(version string) bool { return isAtLeast(version, listed.From) && !isAtLeast(version, to) })
}

// wasStopped reports whether muster has stopped the host for this hop. One that runs the old version again has been put back.
func wasStopped(h *cluster.Host, listed plan.HopHost, to string) bool {
	return view.WasRead(h) && oldBinary(h, listed, to) != "" && (h.K0s.Version == "" || isAtLeast(h.K0s.Version, to))
}

// StagedPath is where the version waits on the host.
func StagedPath(h *cluster.Host, version string) string {
	return op.StagedBinary(h.K0s.Binary, controller.FullName(version))
}

// isStaged reports whether the host has a file at [StagedPath]. Each operation checks the file's content for itself.
func isStaged(h *cluster.Host, version string) bool {
	return slices.ContainsFunc(h.Leftovers, func(l cluster.Leftover) bool { return l.Path == StagedPath(h, version) })
}

// HostOf returns the facts on one of a step's hosts, or nil.
func HostOf(s *engine.State, listed plan.HopHost) *cluster.Host {
	if listed.Worker {
		return s.Worker(listed.ID)
	}
	return s.Host(listed.ID)
}

// hostsAt lists those of the step's hosts that have the wanted progress.
func hostsAt(s *engine.State, step plan.Step, wanted progress) []plan.HopHost {
	return slices.DeleteFunc(slices.Clone(step.Upgrade.Hosts), func(listed plan.HopHost) bool {
		return progressOf(HostOf(s, listed), step.Upgrade.To) != wanted
	})
}

// hasBegun reports whether muster has stopped one of the step's hosts, or has taken one further.
// The checks and the backup of the hop came before that. They are not repeated on a cluster that is in between.
func hasBegun(s *engine.State, step plan.Step) bool {
	return slices.ContainsFunc(step.Upgrade.Hosts, func(listed plan.HopHost) bool {
		h := HostOf(s, listed)
		return wasStopped(h, listed, step.Upgrade.To) || progressOf(h, step.Upgrade.To) == passed
	})
}

// allHaveStarted reports whether every host of the step has been started on the hop's version, by muster or not.
func allHaveStarted(s *engine.State, step plan.Step) bool {
	return len(hostsAt(s, step, unknown))+len(hostsAt(s, step, due)) == 0
}

// IsK0s tells a k0s that is too broken to print its version from a wrapper such as /usr/bin/env, which must not be replaced.
func IsK0s(h *cluster.Host) bool {
	return controller.VersionOf(h.K0s.DiskVersion).Known() || path.Base(h.K0s.Binary) == "k0s" || len(keptVersions(h)) > 0
}
