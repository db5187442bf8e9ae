package k0s

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

var remover = etcd.Remover{
	Remove:  removeForGood,
	CleanUp: func(p *engine.Planner, id cluster.MemberID) { retire(p, leftoversByID(p.State, id), "") },
}

func init() { remover.AddTo(part) }

func removeForGood(p *engine.Planner, m *view.Member) {
	// The host and the objects are read before the removal unties them from the member.
	left := leftoversOf(p.State, m)
	step, ok := removal.Plan(p, m, plan.Step{})
	if !ok {
		return
	}
	retire(p, left, step.Finding)
	join := func(host cluster.HostID) string {
		if p.Obs.MKE4 {
			return fmt.Sprintf("`%s`, with %s in that file", mkectlNode("add"), host)
		}
		return "`" + p.Command(plan.Request{Play: plan.AddMember, Host: host}) + "`"
	}
	etcd.NoteMargin(p, m, "list a new host, and run "+join("NEW-HOST"))
	old := cluster.HostID("ITS-HOST")
	if left.host != nil {
		old = left.host.ID
	}
	p.LeaveToDo("To undo the removal, keep the host listed and have it join as a new member: run %s.", join(old))
}

// retire cleans up after a member that is not coming back.
func retire(p *engine.Planner, left leftovers, finding plan.Code) {
	base := plan.Step{Finding: finding, MemberID: left.id}
	if left.host != nil {
		p.Try(engine.Next(base, ActionStop, left.host.ID, stopReason))
	}
	if deleteLeftovers(p, left, base) {
		adviseOnOldHost(p, left, "")
	}
}

// adviseOnOldHost names the host with its address, since another may have the same name.
// successor is the name of the host that is to take its place, if there is one.
func adviseOnOldHost(p *engine.Planner, left leftovers, successor string) {
	host := left.describeHost()
	if len(p.MembersNamed(left.nodeName())) > 0 || left.nodeName() == successor {
		p.LeaveToDo("Leave the Node %s alone: a controller that stays has that name too.", left.nodeName())
	} else if left.host == nil || left.host.K0s.Version == "" || left.host.K0s.Workloads {
		p.LeaveToDo("If %s was also a worker, drain and delete its Node.", host)
	}
	switch {
	case p.Obs.MKE4:
		tellMKEOfRemoval(p, host)
	case !view.WasRead(left.host):
		p.LeaveToDo("Should %s ever come back, keep k0s from starting there. On MKE, run `mkectl node remove`.", host)
	case left.host.Distribution == cluster.K0s:
		p.LeaveToDo("Nothing on %s is wiped: run `k0s reset` there, or `mkectl node remove` on MKE.", host)
	default:
		p.LeaveToDo("On MKE, run `mkectl node remove` too.")
	}
	p.LeaveToDo("Take %s out of the load balancer and the inventory.", host)
}

const stopReason = "only now stop k0s on the target, and keep it from starting at boot"

// deleteLeftovers reports whether the member has any. It deletes the lease last:
// some k0s versions wait for ever on an object that asks to leave and has no lease.
func deleteLeftovers(p *engine.Planner, left leftovers, base plan.Step) bool {
	helper := p.Helper(left.id)
	if left.name == "" || helper == nil {
		return false
	}
	var resources []cluster.Resource
	for _, o := range left.objects {
		resources = append(resources, cluster.Resource{Kind: cluster.KindEtcdMember, Name: o.Name})
	}
	resources = append(resources,
		cluster.Resource{Kind: cluster.KindControlNode, Name: left.hostname()},
		cluster.Resource{Kind: cluster.KindLease, Name: left.lease()})
	for _, resource := range resources {
		reason := fmt.Sprintf("k0s never deletes the %s of a member that has left", resource.Kind)
		if view.ValidName(resource.Name) {
			p.Try(engine.On(resource, engine.Next(base, etcd.ActionDeleteObject, helper.Host.ID, reason)))
		}
	}
	return true
}
