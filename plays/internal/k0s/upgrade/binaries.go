package upgrade

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// architectures are those that k0s is released for, by what `uname -m` prints.
var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64", "armv7l": "arm", "armv8l": "arm"}

func archOf(h *cluster.Host) string {
	if h.Setup == nil {
		return ""
	}
	return cmp.Or(architectures[h.Setup.Arch], h.Setup.Arch)
}

// fitsOn reports whether the file may be the target version for the host's architecture.
// The exact build is checked later, when the host runs the file.
func fitsOn(h *cluster.Host, asset op.Asset, target string) bool {
	isRelease := asset.Version == "" || controller.VersionOf(asset.Version) == controller.VersionOf(target)
	return isRelease && (asset.Arch == "" || asset.Arch == archOf(h))
}

// binaryFor picks the host's file among the given ones. It prefers a file that is known to be the exact build and architecture.
func binaryFor(given []op.Asset, h *cluster.Host, target string) (op.Asset, plan.Decision) {
	fitting := slices.DeleteFunc(slices.Clone(given), func(a op.Asset) bool { return !fitsOn(h, a, target) })
	exact := func(a op.Asset) bool { return a.Arch != "" && controller.CompareBuilds(a.Version, target) == 0 }
	if slices.ContainsFunc(fitting, exact) {
		fitting = slices.DeleteFunc(fitting, func(a op.Asset) bool { return !exact(a) })
	}
	fitting = slices.CompactFunc(fitting, func(a, b op.Asset) bool { return a.SHA256 == b.SHA256 })
	switch {
	case archOf(h) == "":
		return op.Asset{}, engine.Refuse(plan.RefusedUnseen, "the architecture of %s was not read", view.NameOf(h)).
			Remedy("plan on the cluster itself, and not on a saved observation")
	case len(fitting) == 0:
		return op.Asset{}, engine.Refuse(plan.RefusedBinary, "%s needs k0s %s for %s%s", view.NameOf(h), target, archOf(h), describeGiven(given)).
			Remedy("add that file with --binary, or leave --binary out to have it downloaded")
	case len(fitting) > 1:
		return op.Asset{}, engine.Refuse(plan.RefusedBinary, "both %s and %s could be k0s %s for %s",
			fitting[0].Name, fitting[1].Name, target, archOf(h)).Remedy("give one of them, or put the version into each file's name")
	case fitting[0].Problem != "":
		return op.Asset{}, engine.Refuse(plan.RefusedBinary, "%s", fitting[0].Problem).
			Remedy("check the version and --mirror, or give the file with --binary")
	}
	fitting[0].Version = target
	return fitting[0], engine.Go()
}

func describeGiven(given []op.Asset) string {
	var files []string
	for _, a := range given {
		files = append(files, fmt.Sprintf("%s is %s for %s", a.Name, cmp.Or(a.Version, "of an unknown version"), cmp.Or(a.Arch, "any")))
	}
	if len(files) == 0 {
		return ""
	}
	return ", and " + plan.List(files, "and")
}

// Lacking lists the builds of that version which the hosts need, and which the request has no file for.
func Lacking(s *engine.State, request plan.Request, hosts []plan.HopHost, target string) (builds []plan.Build) {
	for _, listed := range hosts {
		h := HostOf(s, listed)
		has := slices.ContainsFunc(request.Binaries, func(a op.Asset) bool { return fitsOn(h, a, target) })
		if build := (plan.Build{Version: controller.FullName(target), Arch: archOf(h)}); !has && build.Arch != "" {
			builds = append(builds, build)
		}
	}
	return builds
}

// PlanStaging plans one step for each binary that the hosts need, and returns the hosts with the hash of theirs.
func PlanStaging(p *engine.Planner, base plan.Step, hosts []plan.HopHost) []plan.HopHost {
	hosts = slices.Clone(hosts)
	var assets []op.Asset
	for i, listed := range hosts {
		asset, d := binaryFor(p.Request.Binaries, HostOf(p.State, listed), base.Upgrade.To)
		if !p.Permits(d) {
			return nil
		}
		hosts[i].SHA256 = asset.SHA256
		if !slices.Contains(assets, asset) {
			assets = append(assets, asset)
		}
	}
	for _, asset := range assets {
		theirs := slices.DeleteFunc(slices.Clone(hosts), func(h plan.HopHost) bool { return h.SHA256 != asset.SHA256 })
		step := StepOn(base, ActionStageBinary, theirs, "send k0s "+base.Upgrade.To+", and leave it beside the binary")
		step.Upgrade.Asset = &asset
		p.Note("k0s %s is %s, from %s.", base.Upgrade.To, asset, cmp.Or(asset.URL, "the operator's machine"))
		if !p.Try(step) {
			return nil
		}
	}
	return hosts
}
