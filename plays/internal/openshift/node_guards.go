package openshift

import (
	"cmp"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// mayTouchNode guards every change to a node.
func mayTouchNode(s *engine.State, step plan.Step) plan.Decision {
	n, there := nodeByUID(s, step.Resource)
	// A file that is put back lets the daemon take up any update that it was held back from.
	unplannedUpdate := step.Action == actionRestoreFile && !step.Reboot && cmp.Or(n.DesiredConfig, step.Config) != step.Config
	switch {
	case !platformKnown(s):
		return engine.Refuse(plan.RefusedUnseen, "refusing to repair %s: OpenShift's API does not answer", step.Resource).
			Remedy("bring it back first").MayClear()
	case !there:
		return engine.Refuse(plan.RefusedDrift, "%s is gone, or is another node now", step.Resource).Remedy(engine.Replan)
	case !degraded(n) && !desiredMissing(n):
		return engine.Done("the daemon is no longer stuck")
	case awaitsDrain(n) && !drainFailed(n) && step.Action == actionForceReboot:
		// The daemon deletes the forcefile before it drains, and stays Degraded until it has rebooted.
		return engine.Done("the daemon has begun to apply the config")
	case awaitsDrain(n):
		return refuseForDrain(n)
	case n.CurrentConfig != step.Config || unplannedUpdate:
		return engine.Refuse(plan.RefusedDrift, "%s has been given another config since the plan was made", step.Resource).
			Remedy(engine.Replan)
	case hasForcefile(s, n) && !step.Reboot:
		return engine.Refuse(plan.RefusedDrift, "%s has been given a forcefile since the plan was made, and would reboot", step.Resource).
			Remedy("remove it, or make a new plan")
	case n.Master && hostOf(s, n) == nil:
		return engine.Refuse(plan.RefusedUnseen, "refusing to repair %s: a forcefile on this master cannot be ruled out", step.Resource).
			Remedy("let muster reach that host").MayClear()
	case step.Action == actionRestoreDesired && hostOf(s, n) == nil && !step.Reboot:
		return engine.Refuse(plan.RefusedUnseen, "refusing to repair %s: a forcefile there cannot be ruled out", step.Resource).
			Remedy("let muster reach that host, or make a new plan").MayClear()
	case step.Action != actionRestoreDesired && (hostOf(s, n) == nil || hostIDOf(s, n) != step.Host):
		return engine.Refuse(plan.RefusedUnseen, "%s was not found on %s", step.Resource, step.Host).
			Remedy("let muster reach that host, or make a new plan").MayClear()
	}
	if d := configsAreSound(s, n); !d.Goes() || !step.Reboot {
		return d
	}
	return mayReboot(s, n, step).Refusing("reboot %s", n.Name)
}

func refuseForDrain(n cluster.Node) plan.Decision {
	return engine.Refuse(plan.RefusedBusy, "refusing to repair %s: %s", n.Name, describeDrain(n)).Remedy(drainRemedy)
}

// configsAreSound refuses unless the node's machine configs exist, and its disk has the current one.
// After half an update, every new file would look like drift.
func configsAreSound(s *engine.State, n cluster.Node) plan.Decision {
	if h := hostOf(s, n); h != nil && cmp.Or(h.Daemon.Config, n.CurrentConfig) != n.CurrentConfig {
		return engine.Refuse(plan.RefusedNoCure,
			"refusing to repair %s: an update stopped halfway, with %s on its disk and %q as its currentConfig",
			n.Name, h.Daemon.Config, n.CurrentConfig).Remedy("read the daemon's log there, and finish or undo that update by hand")
	}
	for _, name := range []string{n.CurrentConfig, cmp.Or(n.DesiredConfig, n.CurrentConfig)} {
		if !platformOf(s).Configs[name] {
			return engine.Refuse(plan.RefusedNoCure, "refusing to repair %s: its machine config %q is not known to exist", n.Name, name).
				Remedy("point the node's annotations at a rendered config that exists").MayClear()
		}
	}
	return engine.Go()
}

// mayReboot keeps to one node at a time, and puts a master behind the quorum guard.
func mayReboot(s *engine.State, n cluster.Node, step plan.Step) plan.Decision {
	anotherThat := func(fits func(cluster.Node) bool) (cluster.Node, bool) {
		return findNode(s, func(other cluster.Node) bool { return other.Name != n.Name && fits(other) })
	}
	if other, is := anotherThat(working); is {
		return engine.Refuse(plan.RefusedBusy, "the daemon is %s on %s", other.State, other.Name).
			Remedy("wait until that node is Done").MayClear()
	}
	if other, is := anotherThat(func(other cluster.Node) bool { return hasForcefile(s, other) }); is {
		return engine.Refuse(plan.RefusedBusy, "%s has a forcefile, and may reboot at any moment", other.Name).
			Remedy("repair that node first, or remove its forcefile").MayClear()
	}
	if other, is := anotherThat(awaitsDrain); is {
		return engine.Refuse(plan.RefusedBusy, "%s waits for a drain, and may reboot as soon as that ends", other.Name).
			Remedy("see that drain through first").MayClear()
	}
	if m := cmp.Or(s.MemberOn(hostOf(s, n)), memberOnNode(s, n)); m != nil && !m.Learner {
		return etcd.MayTakeDown(s, m, step.Outage)
	}
	return engine.Go()
}
