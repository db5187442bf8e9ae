package restore

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/k0s/join"
	"muster/plays/internal/view"
)

func init() {
	rule := join.InstallRule(judgeInstallFirst, firstInstall)
	rule.Needs = func(_ plan.Step, needs *op.Needs) { needs.Setups = true }
	Rebuilder.AddRule(Part, join.ActionInstallService, rule)
}

func firstInstall(s *engine.State, step plan.Step) join.Install {
	r := step.Rebuild
	return join.InstallFromArchive(s.Host(r.First), r.Snapshot, r.Name, rebuild.FirstAddress(r))
}

// judgeInstallFirst is for a restore onto empty hosts. It need not compare the flags and the configuration with the plan,
// since the archive's hash covers them.
func judgeInstallFirst(s *engine.State, step plan.Step) plan.Decision {
	r, h := step.Rebuild, s.Host(step.Host)
	switch {
	case h.ID != r.First || r.Snapshot == nil || r.Snapshot.Controller == nil || r.Snapshot.Controller.Setup == nil:
		return engine.Malformed("refusing to install k0s on %s", h.ID)
	case join.PendingService(s, step) == "":
		return engine.Done("it has the service")
	}
	return join.MayInstallService(s, firstInstall(s, step)).Refusing("install k0s on %s", h.ID)
}

// installFirst gives an empty first host the flags and the configuration that the archive has.
func installFirst(r rebuild.Plan) {
	if r.Snapshot == nil || !view.LacksService(r.Host(r.First)) {
		return
	}
	if r.Snapshot.LacksConfig {
		r.Refuse(engine.Refuse(plan.RefusedNoCure, "refusing to install k0s on %s: the archive has no configuration, "+
			"and k0s's defaults may not fit its data", r.First).
			Remedy("write the cluster's k0s.yaml there, run `k0s install controller`, and do not start it"))
		return
	}
	if !CanInstallFrom(r.Planner, r.Snapshot, r.First) {
		return
	}
	step := r.Step(join.ActionInstallService, r.First, "install k0s as the backup has it, with this host's own addresses")
	step.Path = "k0scontroller"
	step.Diff = firstInstall(r.State, step).Diff()
	r.LeaveToDo("If the controllers have new addresses, put those into the load balancer. Without one, have each worker join again.")
	r.Try(step)
}

// CanInstallFrom refuses an archive that does not show its flags, since k0s would come back as another kind of controller.
// It names the files of the service that no archive has.
func CanInstallFrom(p *engine.Planner, file *cluster.Snapshot, id cluster.HostID) bool {
	if file.LacksFlags {
		p.Refuse(engine.Refuse(plan.RefusedNoCure,
			"refusing to install k0s on %s: the archive does not show its flags, such as --enable-worker", id).
			Remedy("run `k0s install controller` there with the flags that the controllers had, do not start it, and try again"))
		return false
	}
	for _, addition := range file.Controller.Setup.Additions {
		p.LeaveToDo("The old service had %s, which no backup has. If it is needed, put it on each controller, and restart them.", addition)
	}
	return true
}
