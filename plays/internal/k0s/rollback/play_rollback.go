// Package rollback is the way back from an upgrade of k0s: a restore, with the old binary put in place before the first start.
package rollback

import (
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

// Part has what the files of this package declare.
var Part = engine.NewPart()

func init() {
	Part.AddPlay(plan.Rollback, func(p *engine.Planner) { planRollback(p, restore.Rebuilder.PlanRestore) })
}

// PlanWithoutMembers is the PlanFunc of rollback on kine.
func PlanWithoutMembers(p *engine.Planner) { planRollback(p, kine.PlanRestoreWith) }

// A rollback is the plan, while it is being made.
type rollback struct {
	*engine.Planner
	hop plan.Hop
	// controllers and workers are those that do not have the old version.
	controllers, workers []plan.HopHost
}

func planRollback(p *engine.Planner, planRestore func(*engine.Planner, rebuild.Downgrade)) {
	if !p.Permits(mayRollBack(p.State, p.Request).Refusing("roll back")) {
		return
	}
	r := newRollback(p.State, p.Request)
	r.Planner = p
	p.AllOrNothing(func() {
		switch {
		case !r.isBack():
			if p.Permits(backupIsRecentOrNamed(p.Request).Refusing("roll back")) {
				p.InOrder(func() { planRestore(p, rebuild.Downgrade{BeforeStop: r.beforeStop, BeforeStart: r.beforeStart}) }, r.awaitVersion)
			}
		case !p.Permits(r.allControllersRun()):
			return
		case len(r.workers) > 0:
			// These workers were out of reach when the controllers were rolled back.
			p.InOrder(func() { r.beforeStop(plan.Step{}) }, r.awaitVersion)
		default:
			p.Note("It runs k0s %s, so there is nothing to roll back. For the data alone, use restore.", r.hop.To)
		}
		r.noteWhatStays()
	})
}

func mayRollBack(s *engine.State, request plan.Request) plan.Decision {
	file := request.Snapshot
	if d := upgrade.IsNotMKE(s, "restore"); !d.Goes() {
		return d
	}
	if file == nil {
		return engine.Refuse(plan.RefusedNoBackup, "no backup of %s from before an upgrade was found", s.Obs.Name).
			Remedy("name the folder that the upgrade had with --backups or --state-dir, or a backup of your own with --snapshot")
	}
	if _, d := restore.Rebuilder.ClusterOf(s, file); !d.Goes() {
		return d
	}
	old := restore.WriterOf(file)
	if !controller.VersionOf(old).Known() {
		return engine.Refuse(plan.RefusedSnapshotVersion, "%s does not show which k0s wrote it", file).
			Remedy("take an archive of `muster backup`")
	}
	for _, h := range s.Controllers() {
		switch onDisk := controller.VersionOf(h.K0s.DiskVersion); {
		case !view.WasRead(h) || !onDisk.Known():
		case onDisk.Before(controller.VersionOf(old)):
			return engine.Refuse(plan.RefusedSnapshotVersion, "k0s %s wrote %s, and %s has the older %s", old, file, h.ID, h.K0s.DiskVersion).
				Remedy("take a backup from before the upgrade")
		case request.UpgradedTo != "" && controller.VersionOf(request.UpgradedTo).Before(onDisk):
			return engine.Refuse(plan.RefusedNoBackup, "%s is from before the upgrade to %s, and %s has been upgraded to %s since",
				file, request.UpgradedTo, h.ID, h.K0s.DiskVersion).Remedy("name a backup with --snapshot; that one will do, if you mean it")
		}
	}
	if !slices.ContainsFunc(s.Controllers(), hasService) {
		return engine.Refuse(plan.RefusedWrongPlay, "no controller is seen to have k0s installed").
			Remedy("put k0s %s on one of them, and use restore", old)
	}
	return engine.Go()
}

// maxAgeUnasked is the age from which rollback takes a backup only if --snapshot names it.
// That keeps a script from losing months of writes.
// muster's last backup may be from an upgrade that was given up, and another tool may have done the upgrade long after.
const maxAgeUnasked = 24 * time.Hour

func backupIsRecentOrNamed(request plan.Request) plan.Decision {
	if file := request.Snapshot; request.UpgradedTo != "" && file.Age > maxAgeUnasked {
		return engine.Refuse(plan.RefusedNoBackup, "the backup from before the upgrade to %s is %s old", request.UpgradedTo, view.Span(file.Age)).
			Remedy("if you mean to go back that far, pass --snapshot %s", op.Argv{file.String()})
	}
	return engine.Go()
}

func hasService(h *cluster.Host) bool { return view.WasRead(h) && !view.LacksService(h) }

func newRollback(s *engine.State, request plan.Request) *rollback {
	r := &rollback{hop: plan.Hop{To: restore.WriterOf(request.Snapshot), Back: true, CA: request.Snapshot.Keys.CA}}
	for _, h := range s.Controllers() {
		if hasService(h) && needsSwap(h, r.hop.To) {
			r.controllers = append(r.controllers, plan.HopHost{ID: h.ID, From: h.K0s.DiskVersion})
		}
	}
	for _, w := range upgrade.InstalledWorkers(s) {
		if upgrade.IsK0s(w) && isDue(w, r.hop.To) {
			r.workers = append(r.workers, plan.HopHost{ID: w.ID, Worker: true, From: w.K0s.DiskVersion})
		}
	}
	return r
}

// isBack reports whether all controllers have the old binary, and one of them runs it.
// It is false for a rollback that was cut off before its first start.
func (r *rollback) isBack() bool {
	runsIt := func(h *cluster.Host) bool { return view.WasRead(h) && h.K0s.Version == r.hop.To }
	return len(r.controllers) == 0 && slices.ContainsFunc(r.Controllers(), runsIt)
}

// allControllersRun refuses if a controller is stopped, as in a rollback that was cut off after its first start.
func (r *rollback) allControllersRun() plan.Decision {
	for _, h := range r.Controllers() {
		if hasService(h) && h.K0s.Version == "" {
			return engine.Refuse(plan.RefusedUnhealthy, "the controllers have k0s %s, and %s does not run it", r.hop.To, view.NameOf(h)).
				Remedy("if a rollback was cut off, apply its plan again; or else run `muster audit`")
		}
	}
	return engine.Go()
}

// LackingBuilds lists what must be downloaded before the request can be planned.
func LackingBuilds(s *engine.State, request plan.Request) []plan.Build {
	if !mayRollBack(s, request).Goes() {
		return nil
	}
	r := newRollback(s, request)
	return upgrade.Lacking(s, request, withoutBinary(s, slices.Concat(r.controllers, r.workers), r.hop.To), r.hop.To)
}

func (r *rollback) withHop(base plan.Step) plan.Step {
	base.Upgrade = &r.hop
	return base
}

// beforeStop does all that can be done while the controllers run.
func (r *rollback) beforeStop(base plan.Step) {
	base = r.withHop(base)
	r.InOrder(func() { r.stage(base) }, func() {
		if hosts := slices.Concat(r.controllers, r.workers); len(hosts) > 0 {
			r.Try(upgrade.StepOn(base, upgrade.ActionCheckBinary, hosts, "see that "+r.hop.To+" runs there"))
		}
	}, func() {
		if len(r.workers) > 0 {
			r.Note("The workers are not drained: the restore puts the pods back where they were, and a drain could hang on what the upgrade broke.")
			r.Try(upgrade.StepOn(base, actionRollBackWorkers, r.workers, "put "+r.hop.To+" back, so that no kubelet is newer than the API servers"))
		}
	})
}

func (r *rollback) stage(base plan.Step) {
	lacking := withoutBinary(r.State, slices.Concat(r.controllers, r.workers), r.hop.To)
	for _, staged := range upgrade.PlanStaging(r.Planner, base, lacking) {
		for _, hosts := range [][]plan.HopHost{r.controllers, r.workers} {
			if i := slices.IndexFunc(hosts, func(h plan.HopHost) bool { return h.ID == staged.ID }); i >= 0 {
				hosts[i] = staged
			}
		}
	}
}

// beforeStart puts the old binary in place, after the data that the new k0s has written is set aside.
// So the old k0s can never start on that data.
func (r *rollback) beforeStart(base plan.Step) {
	if len(r.controllers) > 0 {
		step := upgrade.StepOn(r.withHop(base), actionRollBackControllers, r.controllers, "put "+r.hop.To+" in place, and start nothing")
		step.Outage = true
		r.Try(step)
	}
}

func (r *rollback) awaitVersion() {
	hosts := slices.Clone(r.workers)
	for _, h := range r.Controllers() {
		if view.WasRead(h) && h.Service.Active {
			hosts = append(hosts, plan.HopHost{ID: h.ID})
		}
	}
	r.Add(upgrade.StepOn(r.withHop(plan.Step{}), actionAwaitVersion, hosts, "see that each runs "+r.hop.To+", and that its Node is Ready"))
}

// noteWhatStays lets the rollback go on without a worker that cannot be reached. The control plane may be down meanwhile.
func (r *rollback) noteWhatStays() {
	for _, w := range r.Workers() {
		if !view.WasRead(w) {
			r.Plan.Gaps = append(r.Plan.Gaps, "the worker "+string(w.ID)+" could not be read, and may keep the newer k0s")
			r.Plan.Unread = append(r.Plan.Unread, w.ID)
			r.LeaveToDo("Run rollback again once %s answers. That takes the worker back, and restores nothing.", w.ID)
		} else if w.Distribution == cluster.K0s && !upgrade.IsK0s(w) {
			r.Plan.Gaps = append(r.Plan.Gaps, "the worker "+string(w.ID)+" runs "+w.K0s.Binary+", which is not seen to be k0s")
			r.LeaveToDo("See that %s has k0s %s or an older one.", w.ID, r.hop.To)
		}
	}
	for _, node := range upgrade.Unmanaged(r.State) {
		if controller.VersionOf(r.hop.To).Minor < controller.VersionOf(node.Version).Minor {
			r.Plan.Gaps = append(r.Plan.Gaps, "the Node "+node.Name+" keeps the kubelet "+node.Version+", which the old API servers do not support")
			r.LeaveToDo("Put k0s %s on the Node %s.", r.hop.To, node.Name)
		}
	}
}
