package plain

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

var remover = etcd.Remover{Remove: func(p *engine.Planner, m *view.Member) {
	p.AllOrNothing(func() {
		if _, ok := removal.Plan(p, p.Member(m.ID), plan.Step{}); !ok {
			return
		}
		p.LeaveToDo("Run `systemctl disable --now etcd` on the host of %s, and take it out of its clients' endpoints, "+
			"such as --etcd-servers. To undo the removal, use rejoin.", m)
		etcd.NoteMargin(p, m, "add one with `etcdctl member add`, or with the tool that installed etcd")
	})
}}
