package plays

import (
	"fmt"

	"muster/cluster"
)

// repairMachineConfig takes one node at a time, and waits for it before the next.
func (p *planner) repairMachineConfig() {
	for _, t := range p.troubled() {
		p.atomically(func() { p.repairNode(t.Node, t.Host) })
	}
}

// repairNode puts files back before the annotation, so that the daemon wakes
// to a disk that is right.
func (p *planner) repairNode(n cluster.Node, host cluster.HostID) {
	files, compared := p.drifted(n)
	force := p.ownFault(n) && len(files) == 0
	// A daemon that can go on again takes up the update that it was held back from.
	updates := !desiredMissing(n) && n.DesiredConfig != n.CurrentConfig
	reboots := force || updates || p.forced(n)
	if d := p.mayRepairNode(n, compared, reboots); d.Ruling != Go {
		p.refuse(d)
		return
	}
	helper := p.helper(0)
	base := Step{Host: host, Helper: helper.host.ID, Finding: MachineConfigDegraded, Resource: n.Resource, Config: n.CurrentConfig, Reboot: reboots}
	if m := p.memberAt(host); m != nil && base.Reboot {
		base.MemberID, base.Outage = m.ID, p.request.AllowOutage && !p.tally().Stopped(m.health).HasQuorum()
	}
	try := func(action Action, reason string, adjust func(*Step)) {
		step := base
		step.Action, step.Reason = action, reason
		adjust(&step)
		p.try(step)
	}
	for _, file := range files {
		try(ActionRestoreFile, fmt.Sprintf("%s %s", file.Path, file.Difference), func(s *Step) { s.Path, s.Diff = file.Path, file.Diff })
	}
	if desiredMissing(n) {
		if !p.ownFault(n) {
			base.Finding = MachineConfigDesiredMissing
		}
		try(ActionRestoreDesired, "the node has no desiredConfig, and its currentConfig exists", func(s *Step) {
			s.Host, s.Finding, s.Reboot, s.Outage = helper.host.ID, MachineConfigDesiredMissing, p.forced(n), s.Outage && p.forced(n)
		})
		if host == "" {
			p.note("The host of %s was not read. If someone has left a forcefile there, the node will reboot.", n.Name)
		}
		p.note("No vendor procedure covers a missing desiredConfig. Setting it to currentConfig is muster's own cure.")
	}
	if force || p.forced(n) {
		base.Start = p.obs.Host(host).Daemon.Boot
	}
	if force {
		try(ActionForceReboot, "no file has drifted, so have the daemon apply the config anew", func(*Step) {})
	}
	base.Action, base.Host, base.Reason = ActionAwaitNode, helper.host.ID, "wait until the daemon says Done"
	if base.Outage = false; base.Reboot {
		base.Awaits, base.Reboot = []cluster.HostID{host}, false
	}
	p.add(base)
}

func (p *planner) mayRepairNode(n cluster.Node, compared, reboots bool) Decision {
	switch d := p.configsAreSound(n); {
	case p.helper(0) == nil:
		return refuse(RefusedUnseen, "run `muster audit` to see why", "refusing to repair %s: no master is healthy", n.Name)
	case n.State == cluster.DaemonUnreconcilable:
		return refuse(RefusedNoCure, "correct or delete the MachineConfig that brought the change",
			"refusing to repair %s: the daemon cannot apply its desired config at all", n.Name)
	case awaitsDrain(n):
		return refuseForDrain(n)
	case d.Ruling != Go:
		return d
	case p.ownFault(n) && !compared:
		return refuse(RefusedUnseen, "list its host under workers: in the inventory, and let muster reach it",
			"refusing to repair %s: its files could not be compared with its config", n.Name)
	case reboots && !p.request.AllowReboot:
		return refuse(RefusedReboot, "pass --allow-reboot", "refusing to repair %s: the daemon would drain and reboot it", n.Name)
	}
	return proceed()
}
