package openshift

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

func init() { part.AddPlay(plan.RepairMachineConfig, planRepairMachineConfig) }

// planRepairMachineConfig takes one node at a time, and waits for it before the next.
func planRepairMachineConfig(p *engine.Planner) {
	for _, t := range troubledNodes(p.State) {
		p.AllOrNothing(func() { repairNode(p, t.Node, t.Host) })
	}
}

// repairNode puts files back before the annotation, so that the daemon wakes to a
// disk that is right.
func repairNode(p *engine.Planner, n cluster.Node, host cluster.HostID) {
	files, _ := driftedFiles(p.State, n)
	force := hasOwnFault(p.State, n) && len(files) == 0
	forced := hasForcefile(p.State, n)
	// A daemon that can go on again takes up the update that it was held back from.
	updates := !desiredMissing(n) && n.DesiredConfig != n.CurrentConfig
	reboots := force || forced || updates
	// A forcefile may wait on a worker that was not read.
	mayBeForced := forced || host == "" && !n.Master
	if !p.Permits(mayRepairNode(p, n, reboots, mayBeForced)) {
		return
	}
	helper := p.Helper(0).Host.ID
	base := plan.Step{Helper: helper, Finding: codeMachineConfigDegraded, Resource: n.Resource, Config: n.CurrentConfig, Reboot: reboots}
	if !hasOwnFault(p.State, n) {
		base.Finding = codeMachineConfigDesiredMissing
	}
	if m := p.MemberAt(host); m != nil && reboots {
		base.MemberID = m.ID
		base.Outage = p.Request.AllowOutage && etcd.StopCostsQuorum(p.State, m)
	}
	for _, file := range files {
		step := engine.Next(base, actionRestoreFile, host, file.Path+" "+file.Difference)
		step.Path = file.Path
		step.Diff = file.Diff
		p.Try(step)
	}
	if desiredMissing(n) {
		restoreDesired(p, base, host, mayBeForced)
		p.Note("No vendor procedure covers a missing desiredConfig. Setting it to currentConfig is muster's own cure.")
	}
	if force || forced {
		base.Start = p.Host(host).Daemon.Boot
	}
	if force {
		p.Try(engine.Next(base, actionForceReboot, host, "no file has drifted, so have the daemon apply the config anew"))
	}
	await := engine.Next(base, actionAwaitNode, helper, "wait until the daemon says Done")
	await.Outage = false
	await.Reboot = false
	if reboots {
		await.Awaits = []cluster.HostID{host}
	}
	p.Add(await)
}

// restoreDesired adds a step that reboots the node only if a forcefile is waiting there.
func restoreDesired(p *engine.Planner, base plan.Step, host cluster.HostID, forced bool) {
	step := engine.Next(base, actionRestoreDesired, base.Helper, "the node has no desiredConfig, and its currentConfig exists")
	step.Finding = codeMachineConfigDesiredMissing
	step.Reboot = forced
	step.Outage = step.Outage && forced
	if host != "" {
		// An apply reads only the workers that a step names, and this guard must look for the forcefile.
		step.Awaits = []cluster.HostID{host}
	}
	p.Try(step)
}

func mayRepairNode(p *engine.Planner, n cluster.Node, reboots, mayBeForced bool) plan.Decision {
	_, compared := driftedFiles(p.State, n)
	switch d := configsAreSound(p.State, n); {
	case p.Helper(0) == nil:
		return engine.Refuse(plan.RefusedUnseen, "refusing to repair %s: no master is healthy", n.Name).Remedy(engine.SeeAudit)
	case n.State == cluster.DaemonUnreconcilable:
		return engine.Refuse(plan.RefusedNoCure, "refusing to repair %s: the daemon cannot apply its desired config at all", n.Name).
			Remedy("correct or delete the MachineConfig that brought the change")
	case awaitsDrain(n):
		return refuseForDrain(n)
	case !d.Goes():
		return d
	case hasOwnFault(p.State, n) && !compared:
		return engine.Refuse(plan.RefusedUnseen, "refusing to repair %s: its files could not be compared with its config", n.Name).
			Remedy("list its host under workers: in the inventory, and let muster reach it")
	case reboots && !p.Request.AllowReboot:
		return engine.Refuse(plan.RefusedReboot, "refusing to repair %s: the daemon would drain and reboot it", n.Name).
			Remedy("pass --allow-reboot")
	case mayBeForced && !p.Request.AllowReboot:
		return engine.Refuse(plan.RefusedReboot, "refusing to repair %s: its host was not read, and a forcefile there would reboot it", n.Name).
			Remedy("list that host under workers: in the inventory and let muster reach it, or pass --allow-reboot")
	}
	return engine.Go()
}
