package plays

import (
	"cmp"
	"fmt"

	"muster/cluster"
)

// removeFromKubeadm removes the learner before it asks for a new Machine,
// because Cluster API refuses to remediate while a learner would remain.
func (p *planner) removeFromKubeadm(m *member) {
	var machine cluster.Machine
	managed := m.Learner && p.obs.Management != nil
	if managed {
		var d Decision
		if machine, d = p.managedMachineOf(m); d.Ruling != Go {
			p.refuse(d)
			return
		}
	}
	removal, ok := p.takeOut(m, Step{})
	if !ok {
		return
	}
	p.noteMargin(m)
	if name := cmp.Or(m.Name, m.PeerAddress()); !managed {
		p.plan.LeftToDo = append(p.plan.LeftToDo,
			fmt.Sprintf("Under Cluster API, have the Machine of %s replaced: kubectl annotate machine -n NAMESPACE MACHINE %s=''", name, cluster.RemediateAnnotation),
			fmt.Sprintf("Otherwise delete the Node of %s, run `kubeadm reset` there, and join it again if it should come back.", name))
		return
	}
	p.vacate(m.ID)
	step := Step{Host: removal.Host, MemberID: m.ID, Finding: removal.Finding, Resource: machine.Resource}
	step.Action, step.Reason = ActionRemediateMachine, "ask Cluster API to replace the learner's Machine; muster never deletes it"
	p.try(step)
	if machine.Unwatched != "" {
		p.note("WARNING: %s, so the annotation will have no effect yet, and muster will not wait for a replacement.", machine.Unwatched)
		p.plan.LeftToDo = append(p.plan.LeftToDo, fmt.Sprintf("Have a MachineHealthCheck act on %s, then audit.", machine.Resource))
		return
	}
	p.awaitReplacement(step)
}

func (p *planner) awaitReplacement(base Step) {
	base.Action, base.Resource = ActionAwaitReplacement, cluster.Resource{}
	base.Reason = "wait until a member with a new ID votes; a learner that sticks is reported"
	p.add(base)
	last := &p.plan.Steps[len(p.plan.Steps)-1]
	last.VotersAfter++
	last.QuorumAfter = cluster.Tally{Voters: last.VotersAfter}.Quorum()
	p.plan.LeftToDo = append(p.plan.LeftToDo, "If the new member's host has another address, put it into the inventory in place of the old one.")
}
