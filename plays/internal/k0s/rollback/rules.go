package rollback

import (
	"cmp"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/kine"
	"muster/plays/internal/k0s/restore"
	"muster/plays/internal/k0s/upgrade"
	"muster/plays/internal/view"
)

const (
	// actionRollBackWorkers puts the old binary back on the workers, and restarts them.
	actionRollBackWorkers plan.Action = "roll-back-workers"
	// actionRollBackControllers puts it back on controllers that are stopped.
	actionRollBackControllers plan.Action = "roll-back-controllers"
	// actionAwaitVersion ends a rollback. It changes nothing.
	actionAwaitVersion plan.Action = "await-version"
)

func init() {
	addRule(upgrade.ActionStageBinary, upgrade.StageRule(toSwap))
	addRule(upgrade.ActionCheckBinary, upgrade.CheckRule(toSwap, sourceOn))
	addRule(actionRollBackWorkers, upgrade.RuleForEach(dueWorkers, swapBack, engine.Rule{
		Pending: func(s *engine.State, step plan.Step) string { return firstPending(s, step, notStarted) },
		Failed:  upgrade.FailedWorker,
		Project: func(s *engine.State, step plan.Step) {
			for _, listed := range dueWorkers(s, step) {
				upgrade.ProjectVersion(upgrade.HostOf(s, listed), step.Upgrade.To)
			}
		},
		Effect:  engine.Says("each runs the old k0s"),
		Refusal: plan.RefusedBinary,
		Within:  op.Startup,
		Impact: engine.Impact{
			Takes: 5 * time.Second, Guessed: true, WayBack: "upgrade takes the workers to the controllers' version again",
		},
	}))
	addRule(actionRollBackControllers, upgrade.RuleForEach(toSwap, swapBack, engine.Rule{
		Pending: func(s *engine.State, step plan.Step) string { return firstPending(s, step, notOnDisk) },
		Project: func(s *engine.State, step plan.Step) {
			for _, listed := range step.Upgrade.Hosts {
				h := s.Host(listed.ID)
				h.K0s.DiskVersion = step.Upgrade.To
				if h.Setup != nil {
					h.Setup = new(*h.Setup)
					h.Setup.Version = step.Upgrade.To
				}
			}
		},
		Effect:  engine.Says("each has the old k0s"),
		Refusal: plan.RefusedBinary,
		Impact:  engine.Impact{WayBack: "move the hidden file .k0s-VERSION.muster-new over the binary beside it"},
	}).Behind(areStopped))
	Part.AddRule(actionAwaitVersion, engine.Waiting(op.Wait{}, engine.Rule{
		Pending: func(s *engine.State, step plan.Step) string {
			return firstPending(s, step, func(h *cluster.Host, to string) string { return cmp.Or(notOnDisk(h, to), upgrade.NotRunning(h, to)) })
		},
		Effect: engine.Says("each runs the old k0s, and its Node is Ready"),
		Within: op.Startup,
		Needs:  needsOfHosts,
	}), plan.RollbackStep)
}

// addRule puts a rule behind the guards of the restore that its step is part of.
// Those guards find the step done once the restored cluster has started.
// So a plan that is applied again, after another upgrade, takes no host back.
func addRule(action plan.Action, rule engine.Rule) {
	rule = rule.Behind(func(s *engine.State, step plan.Step) plan.Decision {
		switch {
		case step.Rebuild != nil:
			step.Host = step.Rebuild.First
			return engine.FirstRefusal(restore.Rebuilder.BeforeFounding(s, step), newerHasNotRun(s, step, rebuild.HasNewMember))
		case step.Database != nil && len(s.Controllers()) == 1:
			step.Host = s.Controllers()[0].ID
			return engine.FirstRefusal(kine.BeforeRestoredStart(s, step), newerHasNotRun(s, step, kine.HasNewFile))
		case slices.ContainsFunc(s.OwnHosts(), func(h *cluster.Host) bool { return needsSwap(h, step.Upgrade.To) }):
			return engine.Refuse(plan.RefusedDrift, "the controllers do not have k0s %s", step.Upgrade.To).Remedy(engine.Replan)
		}
		return engine.Go()
	})
	rule.Rebuilds = true
	Part.AddRule(action, rule.Behind(upgrade.HasHosts).AlsoNeeding(needsOfHosts), plan.RollbackStep)
}

// newerHasNotRun keeps the old k0s off restored data that a newer one has opened.
//
// Take a site that was rolled back by this plan, and upgraded again. The new k0s failed, and someone has stopped it.
// The plan's data is in place and nothing runs, just as after a kill between the placing of that data and the swap.
// Only the host's record of the files tells the two apart.
func newerHasNotRun(s *engine.State, step plan.Step, isPlaced func(*engine.State, plan.Step) bool) plan.Decision {
	if h := s.Host(step.Host); isPlaced(s, step) && needsSwap(h, step.Upgrade.To) && !h.K0s.AsRestored {
		return engine.Refuse(plan.RefusedDrift, "refusing to roll back: a k0s newer than %s may have run on the restored data on %s",
			step.Upgrade.To, view.NameOf(h)).Remedy(engine.Replan)
	}
	return engine.Go()
}

func needsOfHosts(step plan.Step, needs *op.Needs) {
	needs.Readiness = true
	needs.Workers = step.Upgrade.Workers()
	if step.Rebuild != nil {
		rebuild.NeedsOfRebuild(step, needs)
	}
}

// needsSwap reports whether the host's binary must be replaced. A worker that is older than the target is left alone.
// A k0s that does not print its version is taken for the broken binary of the upgrade.
func needsSwap(h *cluster.Host, to string) bool {
	order := controller.CompareBuilds(h.K0s.DiskVersion, to)
	return order > 0 || order < 0 && (!h.Worker || h.K0s.DiskVersion == "")
}

// isDue reports whether a worker has yet to be rolled back. That includes one that has the old binary, and has not been started on it.
func isDue(w *cluster.Host, to string) bool {
	return needsSwap(w, to) || controller.CompareBuilds(w.K0s.Version, to) > 0 || !w.Service.Active && hasNewerStaged(w, to)
}

// hasNewerStaged reports whether a rollback has moved a newer binary aside on the worker. The swap gives it the name of a staged one.
func hasNewerStaged(w *cluster.Host, to string) bool {
	return slices.ContainsFunc(w.Leftovers, func(l cluster.Leftover) bool {
		return controller.CompareBuilds(op.StagedVersion(w.K0s.Binary, l.Path), to) > 0
	})
}

func selected(s *engine.State, step plan.Step, fits func(*cluster.Host, string) bool) []plan.HopHost {
	return slices.DeleteFunc(slices.Clone(step.Upgrade.Hosts), func(listed plan.HopHost) bool {
		return !fits(upgrade.HostOf(s, listed), step.Upgrade.To)
	})
}

func toSwap(s *engine.State, step plan.Step) []plan.HopHost { return selected(s, step, needsSwap) }

func dueWorkers(s *engine.State, step plan.Step) []plan.HopHost { return selected(s, step, isDue) }

func keptBinary(h *cluster.Host, version string) string {
	return upgrade.KeptBinary(h, func(kept string) bool { return controller.CompareBuilds(kept, version) == 0 })
}

// withoutBinary lists the hosts that must be sent the old version, since they have not kept it.
func withoutBinary(s *engine.State, hosts []plan.HopHost, version string) []plan.HopHost {
	return slices.DeleteFunc(slices.Clone(hosts), func(listed plan.HopHost) bool {
		h := upgrade.HostOf(s, listed)
		return !needsSwap(h, version) || keptBinary(h, version) != ""
	})
}

func sourceOn(h *cluster.Host, version string) string {
	return cmp.Or(keptBinary(h, version), upgrade.StagedPath(h, version))
}

func swapBack(h *cluster.Host, listed plan.HopHost, hop plan.Hop) op.Op {
	source := ""
	if needsSwap(h, hop.To) {
		source = sourceOn(h, hop.To)
	}
	o := upgrade.SwapBack(h, source, hop.To)
	o.StaysStopped = !h.Worker
	if source == upgrade.StagedPath(h, hop.To) {
		o.SHA256 = listed.SHA256
	}
	return o
}

// areStopped checks again that the controllers are stopped, since a person may have started one after the fence.
func areStopped(s *engine.State, step plan.Step) plan.Decision {
	for _, listed := range step.Upgrade.Hosts {
		if h := s.Host(listed.ID); view.WasRead(h) && needsSwap(h, step.Upgrade.To) && (h.Service.Active || h.Etcd.Running) {
			return engine.Refuse(plan.RefusedLiveMember, "refusing to replace the binary on %s: k0s runs there", view.NameOf(h)).
				Remedy("apply again").MayClear()
		}
	}
	return engine.Go()
}

func firstPending(s *engine.State, step plan.Step, lack func(*cluster.Host, string) string) string {
	for _, listed := range step.Upgrade.Hosts {
		h := upgrade.HostOf(s, listed)
		if !view.WasRead(h) {
			return string(listed.ID) + " cannot be read" + view.WhyUnread(h)
		}
		if missing := lack(h, step.Upgrade.To); missing != "" {
			return missing
		}
	}
	return ""
}

func notOnDisk(h *cluster.Host, to string) string {
	if needsSwap(h, to) {
		return view.NameOf(h) + " does not have k0s " + to
	}
	return ""
}

// notStarted does not wait for the Node, since the API servers may be what the upgrade has broken.
func notStarted(w *cluster.Host, to string) string {
	if isDue(w, to) || w.K0s.Version == "" {
		return view.NameOf(w) + " does not run k0s " + to
	}
	return ""
}
