package kine

import (
	"cmp"
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/join"
	"muster/plays/internal/k0s/restore"
	"muster/plays/internal/view"
)

// A restoration is the plan of restore, while it is being made.
type restoration struct {
	*engine.Planner
	file *cluster.Snapshot
	base plan.Step
}

// PlanRestore is the PlanFunc of restore where the backup or the host is without an etcd member.
func PlanRestore(p *engine.Planner) { PlanRestoreWith(p, rebuild.NoDowngrade) }

// PlanRestoreWith is [PlanRestore] with the phases that rollback adds.
func PlanRestoreWith(p *engine.Planner, downgrade rebuild.Downgrade) {
	file := p.Request.Snapshot
	if file == nil {
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "restore has no default file").Remedy("name it with --snapshot"))
		return
	}
	if !p.Permits(mayRestore(p, file).Refusing("restore %s", file)) {
		return
	}
	h := p.Controllers()[0]
	r := restoration{p, file, plan.Step{Host: h.ID, Start: h.Service.Start, Database: newDatabase(h, file)}}
	p.AllOrNothing(func() {
		p.InOrder(
			r.describe, r.checkRoom, r.install, r.build, func() { downgrade.BeforeStop(r.base) },
			r.fence, r.restoreFiles, r.place, func() { downgrade.BeforeStart(r.base) }, r.start, r.verify,
		)
	})
}

func mayRestore(p *engine.Planner, file *cluster.Snapshot) plan.Decision {
	if file.Fault == "" && !file.LacksEtcd() {
		return engine.Refuse(plan.RefusedSnapshotForeign, "it has etcd's data, and k0s on %s runs no etcd", view.HostList(p.Memberless)).
			Remedy("take this cluster's own backup or, if the storage has flipped, stop k0s and correct spec.storage first")
	}
	ca, d := restore.Rebuilder.ClusterOf(p.State, file)
	if d = engine.FirstRefusal(rebuild.AllAreMounted(p.State, file), d); !d.Goes() {
		return d
	}
	h, d := restore.ChooseFirst(p.State, file, ca)
	switch {
	case !d.Goes():
		return d
	case len(p.Controllers()) > 1:
		return engine.Refuse(plan.RefusedWrongPlay, "it is restored onto one controller, and the inventory lists %d", len(p.Controllers())).
			Remedy("list only the one that is to have it")
	case h.Etcd.HasData:
		return engine.Refuse(plan.RefusedSnapshotForeign, "it is of a controller without an etcd, and %s has etcd's data", h.ID).
			Remedy("if the storage has flipped, stop k0s, correct spec.storage, and move %s away", h.Etcd.DataDir)
	case file.Backend != cluster.SQLite && h.K0s.CA != "":
		return engine.Refuse(plan.RefusedNoCure, "it has no data, which is in %s, and %s still has the cluster's keys", file.Backend, h.ID).
			Remedy("stop k0s, restore that database with its own tools, and start k0s")
	case file.Backend == cluster.SQLite && !p.Request.AllowDataLoss:
		return engine.Refuse(plan.RefusedDataLoss, "every write %s is undone", view.Since(file)).
			Remedy("pass --allow-data-loss to accept that")
	}
	return restore.K0sCanRun(p.Request, h, file)
}

func (r restoration) host() *cluster.Host { return r.Host(r.base.Host) }

func (r restoration) step(action plan.Action, reason string) plan.Step {
	return engine.Next(r.base, action, r.base.Host, reason)
}

func (r restoration) duringOutage(action plan.Action, reason string) plan.Step {
	step := r.step(action, reason)
	step.Outage = true
	return step
}

func (r restoration) describe() {
	if r.file.Backend == cluster.SQLite {
		restore.DescribeFile(r.Planner, r.file, r.host())
		r.Note(rebuild.NoteOnTMPDIR)
		return
	}
	r.Note("WARNING: %s has the keys and the configuration, and no data. k0s takes whatever %s holds, so restore that first.",
		r.file, r.file.Backend)
}

func (r restoration) checkRoom() {
	r.Try(r.step(rebuild.ActionCheckRoom, "check room, files and keys"))
}

// install gives an empty host the flags and the configuration that the archive has.
func (r restoration) install() {
	if !view.LacksService(r.host()) {
		return
	}
	if r.file.LacksConfig || r.file.Controller.K0s.Backend() != r.file.Backend {
		// `k0s backup` keeps no flags, and --single may have been all that chose kine.
		r.Refuse(engine.Refuse(plan.RefusedNoCure,
			"refusing to install k0s on %s: the archive does not say how k0s was set to kine", r.base.Host).
			Remedy("run `k0s install controller` there as it was, such as with --single, and do not start it"))
		return
	}
	if !restore.CanInstallFrom(r.Planner, r.file, r.base.Host) {
		return
	}
	step := r.step(join.ActionInstallService, "install k0s as the backup has it, with this host's own addresses")
	step.Path = "k0scontroller"
	step.Diff = installOf(r.State, step).Diff()
	if was := r.file.Controller; was.K0s.Workloads && was.Hostname != "" && controller.NodeNameOf(was) != controller.NodeNameOf(r.host()) {
		r.Note("WARNING: the host was named %s, and is %s now. Its Node is a new one, and volumes that are tied to the old one stay so.",
			was.Hostname, r.host().Hostname)
	}
	r.LeaveToDo("If the controller has a new address, give that to its clients, and have each worker join again.")
	r.Try(step)
}

func (r restoration) build() {
	r.Try(r.step(actionBuildDatabase, "make the new files from the backup"))
}

func (r restoration) fence() {
	r.Add(r.duringOutage(rebuild.ActionFence, "stop k0s, and keep it from starting at boot"))
}

func (r restoration) restoreFiles() {
	step := r.duringOutage(rebuild.ActionRestoreFiles, "put the archive's configuration, manifests and keys in place")
	rebuild.ShowFiles(r.Planner, &step)
	r.Add(step)
}

func (r restoration) place() {
	r.Add(r.duringOutage(actionPlaceDatabase, "set any old data aside, and put the new files there"))
}

func (r restoration) start() {
	r.Add(r.duringOutage(rebuild.ActionStartCluster, "start k0s, and wait until its API server is ready"))
}

func (r restoration) verify() {
	step := r.step(rebuild.ActionVerify, "check the keys, and read a Secret")
	step.Keys = cluster.Keys{CA: cmp.Or(r.file.Keys.CA, r.file.CA), Token: r.file.Keys.Token}
	r.Add(step)
	r.LeaveToDo("Take a backup. Any old data on the host holds every Secret: once all is well, delete it with `%s`.",
		etcd.CommandToDeleteLeftovers(r.State))
}

func lostWrites(step plan.Step) string {
	if file := step.Snapshot(); file.Backend == cluster.SQLite {
		return fmt.Sprintf("Every write %s is undone.", view.Since(file))
	}
	return ""
}
