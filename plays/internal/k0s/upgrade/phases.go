package upgrade

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/restart"
	"muster/plays/internal/view"
)

// A hopPlan is the plan for one hop, while it is being made.
type hopPlan struct {
	*engine.Planner
	// base is what all its steps have in common, and path has the versions from its own on.
	base plan.Step
	path []string
	// hosts are those that it upgrades, the controllers first.
	hosts []plan.HopHost
}

func (hp *hopPlan) verdictFor(s *engine.State, request plan.Request) plan.Hop {
	hop := *hp.base.Upgrade
	hop.Path, hop.Accepted, hop.ControllersOnly = hp.path, request.Accepted[s.Obs.Name], request.ControllersOnly
	return hop
}

func (hp *hopPlan) withRole(worker bool) []plan.HopHost {
	return slices.DeleteFunc(slices.Clone(hp.hosts), func(h plan.HopHost) bool { return h.Worker != worker })
}

func (hp *hopPlan) check() {
	base := plan.Step{Upgrade: new(hp.verdictFor(hp.State, hp.Request))}
	hp.Add(StepOn(base, actionCheckUpgrade, hp.hosts, "take the verdict on "+base.Upgrade.To+" again"))
}

// backUp plans nothing for a hop that only workers have left, since they write nothing that an older API server cannot read.
func (hp *hopPlan) backUp() {
	controllers := hp.withRole(false)
	if len(controllers) == 0 {
		return
	}
	h := hp.Host(controllers[0].ID)
	if hasNoBackup(h) {
		if hp.Request.AllowNoBackup {
			hp.Note("WARNING: the data is in %s, and muster takes no backup of it. There is no rollback.", h.K0s.Backend())
		} else {
			hp.Refuse(engine.Refuse(plan.RefusedNoBackup, "refusing to upgrade: the data is in %s, which muster cannot back up", h.K0s.Backend()).
				Remedy("back that up with its own tools, and pass --allow-no-backup"))
		}
		return
	}
	step := StepOn(hp.base, plan.ActionTakeBackup, controllers, "take a proven backup, for a rollback")
	step.Upgrade.Backups, step.Upgrade.EncryptTo, step.Upgrade.Plaintext = hp.Request.Backups, hp.Request.EncryptTo, hp.Request.Plaintext
	hp.Add(step)
}

func (hp *hopPlan) stage() { hp.hosts = PlanStaging(hp.Planner, hp.base, hp.hosts) }

// placeBundles sends the image bundles to every host with a kubelet.
// That includes the workers under --controllers-only, since the first new controller rolls out DaemonSets with new images.
func (hp *hopPlan) placeBundles() {
	for _, bundle := range hp.Request.Bundles {
		var hosts []plan.HopHost
		for _, h := range append(upgradedHosts(hp.State), InstalledWorkers(hp.State)...) {
			if h.K0s.Workloads && (bundle.Arch == "" || bundle.Arch == archOf(h)) {
				hosts = append(hosts, plan.HopHost{ID: h.ID, Worker: h.Worker})
			}
		}
		if len(hosts) == 0 {
			hp.Note("No listed host runs a kubelet that %s is for.", bundle.Name)
			continue
		}
		step := StepOn(hp.base, actionPlaceBundle, hosts, "send "+bundle.Name+", whose images k0s then imports")
		step.Upgrade.Asset = &bundle
		hp.Try(step)
	}
	if gaps := unreadWorkers(hp.State); len(gaps) > 0 && len(hp.Request.Bundles) > 0 {
		hp.Refuse(engine.Refuse(plan.RefusedUnseen, "refusing to upgrade: %s, and would lack the new images", gaps[0]).
			Remedy("let muster reach it"))
	}
}

func (hp *hopPlan) checkBinary() {
	hp.Try(StepOn(hp.base, ActionCheckBinary, hp.hosts, "have "+hp.base.Upgrade.To+" validate the configuration and check the system"))
}

// upgradeControllers begins with those that are stopped, and ends with the leader. It returns who leads afterwards.
func (hp *hopPlan) upgradeControllers(leader cluster.MemberID) cluster.MemberID {
	controllers := hp.withRole(false)
	rank := func(listed plan.HopHost) int {
		if !hp.Host(listed.ID).Service.Active {
			return 0
		} else if m := hp.MemberAt(listed.ID); m == nil || m.ID != leader {
			return 1
		}
		return 2
	}
	slices.SortStableFunc(controllers, func(a, b plan.HopHost) int { return cmp.Compare(rank(a), rank(b)) })
	refusals := len(hp.Plan.Refusals)
	for _, listed := range controllers {
		m, heir := hp.MemberAt(listed.ID), hp.heirOf(listed.ID)
		hp.upgradeController(listed, m, heir)
		if len(hp.Plan.Refusals) > refusals {
			break
		}
		if m != nil && heir != nil && m.ID == leader {
			leader = heir.ID
		}
	}
	return leader
}

// heirOf prefers a member that has been upgraded, so that the leadership moves once in a hop.
func (hp *hopPlan) heirOf(id cluster.HostID) *view.Member {
	m := hp.MemberAt(id)
	if m == nil {
		return nil
	}
	return cmp.Or(hp.First(func(other *view.Member) bool {
		return other != m && other.IsHealthy() && isAtLeast(other.Host.K0s.Version, hp.base.Upgrade.To)
	}), hp.Helper(m.ID))
}

func (hp *hopPlan) upgradeController(listed plan.HopHost, m, heir *view.Member) {
	h := hp.Host(listed.ID)
	if m == nil && !h.K0s.KeepsNoMember() {
		hp.Refuse(engine.Refuse(plan.RefusedNotReady, "refusing to upgrade %s: it has no member", view.NameOf(h)).Remedy(engine.SeeAudit))
		return
	}
	base := restart.Rolling.StepOn(hp.Planner, h)
	base.Rolling.Down = slices.Contains(stoppedHalfway(hp.State, hp.base.Upgrade.To), h)
	base.Upgrade = new(*hp.base.Upgrade)
	base.Upgrade.Hosts, base.Upgrade.Backups = []plan.HopHost{listed}, hp.Request.Backups
	if !hp.Permits(mayUpgrade(hp.State, base)) {
		return
	}
	etcd.NoteController(hp.Planner, h, *base.Rolling)
	if !base.Rolling.Down {
		etcd.PlanHandOver(hp.Planner, base, m, heir)
	}
	step := engine.Next(base, actionUpgradeController, h.ID,
		fmt.Sprintf("upgrade %s from %s to %s, and wait until it is back", base.Rolling.Name, listed.From, base.Upgrade.To))
	step.Outage = base.Rolling.Outage
	hp.Add(step)
	hp.Add(engine.Only(plan.OnFailure, engine.Next(base, actionPutBack, h.ID, putBackReason)))
}

const putBackReason = "put the old binary back, if the new one has not opened the data"

func (hp *hopPlan) upgradeWorkers() {
	workers := hp.withRole(true)
	base := plan.Step{Upgrade: new(*hp.base.Upgrade)}
	base.Upgrade.DrainSeconds, base.Upgrade.Backups = etcd.DrainSeconds(hp.Request), hp.Request.Backups
	// Those that an earlier upgrade has left stopped come first, so that no other is taken down beside them.
	runs := func(w plan.HopHost) bool { return hp.Worker(w.ID).Service.Active }
	workers = slices.Concat(
		slices.DeleteFunc(slices.Clone(workers), runs), slices.DeleteFunc(workers, func(w plan.HopHost) bool { return !runs(w) }))
	for batch := range slices.Chunk(workers, cmp.Or(hp.Request.WorkerBatch, max(1, len(InstalledWorkers(hp.State))/10))) {
		if !hp.Try(StepOn(base, actionDrainWorkers, batch, "move their pods away, within their disruption budgets")) ||
			!hp.Try(StepOn(base, actionUpgradeWorkers, batch, "upgrade them to "+base.Upgrade.To+", and wait until their Nodes are Ready")) {
			return
		}
		hp.Add(engine.Only(plan.OnFailure, StepOn(base, actionPutBack, batch, putBackReason)))
		hp.Add(engine.Only(plan.Always, StepOn(base, actionUncordonWorkers, batch, "let pods back, where the cordon is muster's")))
	}
}

func (hp *hopPlan) noteWhatStays() {
	to := hp.base.Upgrade.To
	var behind []string
	for _, node := range Unmanaged(hp.State) {
		if controller.VersionOf(node.Version).Before(controller.VersionOf(to)) {
			behind = append(behind, node.Name)
		}
	}
	if hp.Request.ControllersOnly && hp.Obs.ListedWorkers > 0 {
		hp.LeaveToDo("Upgrade the workers: %s", hp.Command(plan.Request{Play: plan.Upgrade, Targets: []string{to}}))
	} else if len(behind) > 0 {
		hp.LeaveToDo("Upgrade %s that the inventory does not list, such as %s.", view.Count(len(behind), "Node"), behind[0])
	}
	if len(hp.withRole(false)) > 0 {
		hp.LeaveToDo("Once you will not go back, delete the old binaries with `%s`.", etcd.CommandToDeleteLeftovers(hp.State))
	}
}
