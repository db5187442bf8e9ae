package upgrade

import (
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
)

// These come before the first stop, and change nothing that runs.
const (
	// ActionStageBinary sends a k0s to the hosts, and leaves it beside the one that they run.
	ActionStageBinary plan.Action = "stage-binary"
	// ActionCheckBinary has that k0s validate each host's configuration, and check its system.
	ActionCheckBinary plan.Action = "check-binary"
	// actionPlaceBundle sends a bundle of images to the hosts that run a kubelet.
	actionPlaceBundle plan.Action = "place-bundle"
)

func init() {
	addRule(ActionStageBinary, StageRule(func(s *engine.State, step plan.Step) []plan.HopHost {
		// Until the hop has begun, a file of that name may be another plan's. The operation then compares the hash.
		return slices.DeleteFunc(dueHosts(s, step), func(listed plan.HopHost) bool {
			return hasBegun(s, step) && isStaged(HostOf(s, listed), step.Upgrade.To)
		})
	}))
	addRule(ActionCheckBinary, CheckRule(dueHosts, StagedPath))
	addRule(actionPlaceBundle, RuleForEach(
		func(_ *engine.State, step plan.Step) []plan.HopHost { return step.Upgrade.Hosts },
		func(h *cluster.Host, _ plan.HopHost, hop plan.Hop) op.Op {
			return op.PlaceBundle{Asset: *hop.Asset, DataDir: h.K0s.DataDir}
		},
		engine.Rule{
			Effect:  engine.Says("each has the bundle"),
			Refusal: plan.RefusedBinary,
			Impact:  engine.Impact{Takes: time.Minute, Guessed: true},
		}).Behind(hasAsset))
}

func hasAsset(_ *engine.State, step plan.Step) plan.Decision {
	if step.Upgrade.Asset == nil {
		return engine.Malformed("refusing to %s without a file", engine.Describe(step))
	}
	return engine.Go()
}

// StageRule returns the rule of [ActionStageBinary], for the hosts that left picks.
func StageRule(left Selector) engine.Rule {
	stage := func(h *cluster.Host, _ plan.HopHost, hop plan.Hop) op.Op {
		o := op.StageBinary{Asset: *hop.Asset, Staged: StagedPath(h, hop.To)}
		if controller.VersionOf(h.K0s.DiskVersion) == controller.VersionOf(hop.To) {
			o.InPlace = h.K0s.Binary
		}
		return o
	}
	return RuleForEach(left, stage, engine.Rule{
		Project: func(s *engine.State, step plan.Step) {
			for _, listed := range left(s, step) {
				h := HostOf(s, listed)
				h.Leftovers = append(slices.Clip(h.Leftovers), cluster.Leftover{Path: StagedPath(h, step.Upgrade.To)})
			}
		},
		Effect:  engine.Says("each has the binary, with the plan's SHA-256, and can run it"),
		Refusal: plan.RefusedBinary,
		Impact:  engine.Impact{Takes: 30 * time.Second, Guessed: true, WayBack: "cleanup deletes the staged binary from the controllers"},
	}).Behind(hasAsset)
}

// CheckRule returns the rule of [ActionCheckBinary], for the hosts that left picks. candidate is the path of the binary to check.
func CheckRule(left Selector, candidate func(h *cluster.Host, version string) string) engine.Rule {
	check := func(h *cluster.Host, _ plan.HopHost, hop plan.Hop) op.Op {
		o := op.CheckBinary{
			Candidate: candidate(h, hop.To), Binary: h.K0s.Binary, Version: hop.To, DataDir: h.K0s.DataDir,
			Controller: !h.Worker, Worker: h.K0s.Workloads, SkipsPreflight: h.K0s.Kubelet.SkipsPreflight,
		}
		if !hop.Back {
			// A rollback brings the configuration that the old k0s ran with.
			o.Config = h.K0s.Config.File
		}
		if !controller.VersionOf(hop.To).Before(containerd2) {
			o.Replaced = h.K0s.Kubelet.NextDropIns
		}
		return o
	}
	return RuleForEach(left, check, engine.Rule{
		Effect:  engine.Says("that k0s accepts each host's configuration and system"),
		Refusal: plan.RefusedBinary,
	})
}
