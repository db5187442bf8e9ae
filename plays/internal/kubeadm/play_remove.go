package kubeadm

import (
	"cmp"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

var remover = etcd.Remover{Remove: func(p *engine.Planner, m *view.Member) {
	p.AllOrNothing(func() {
		if m.Learner && p.Obs.Management != nil {
			removeAndReplace(p, p.Member(m.ID))
		} else {
			removeOnly(p, p.Member(m.ID))
		}
	})
}}

func removeOnly(p *engine.Planner, m *view.Member) {
	if _, ok := removal.Plan(p, m, plan.Step{}); !ok {
		return
	}
	name := cmp.Or(m.Name, m.PeerAddress())
	p.LeaveToDo("Under Cluster API, have the Machine of %s replaced: %s", name, remediate)
	p.LeaveToDo("Otherwise delete the Node of %s if there is one, and run `kubeadm reset` there. To undo the removal, use rejoin.", name)
	etcd.NoteMargin(p, m, "run `kubeadm join --control-plane` on a new host")
}

// removeAndReplace removes the learner before it asks for a new Machine, because
// Cluster API refuses to remediate while a learner would remain.
func removeAndReplace(p *engine.Planner, m *view.Member) {
	machine, d := machineOf(p.State, m)
	if !p.Permits(d) {
		return
	}
	removed, ok := removal.Plan(p, m, plan.Step{})
	if !ok {
		return
	}
	p.ExpectNewMember(m.ID)
	base := plan.Step{Host: removed.Host, MemberID: m.ID, Finding: removed.Finding}
	const reason = "ask Cluster API to replace the learner's Machine; muster never deletes it"
	p.Try(engine.On(machine.Resource, engine.Next(base, actionRemediateMachine, base.Host, reason)))
	if machine.Unwatched != "" {
		p.Note("WARNING: %s, so the annotation will have no effect yet, and muster will not wait for a replacement.", machine.Unwatched)
		p.LeaveToDo("Have a MachineHealthCheck act on %s, then audit.", machine.Resource)
		return
	}
	etcd.PlanAwaitReplacement(p, base)
}
