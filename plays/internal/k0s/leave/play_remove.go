package leave

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// Remover plans remove-member and remove-learner.
var Remover = etcd.Remover{
	Remove:  removeForGood,
	CleanUp: func(p *engine.Planner, id cluster.MemberID) { Retire(p, RemainsByID(p.State, id), "") },
}

func init() { Remover.AddTo(Part) }

func removeForGood(p *engine.Planner, m *view.Member) {
	// The host and the objects are read before the removal unties them from the member.
	left := RemainsOf(p.State, m)
	step, ok := Removal.Plan(p, m, plan.Step{})
	if !ok {
		return
	}
	Retire(p, left, step.Finding)
	join := func(host cluster.HostID) string {
		if p.Obs.MKE4 {
			return fmt.Sprintf("`%s`, with %s in that file", MkectlNode("add"), host)
		}
		return "`" + p.Command(plan.Request{Play: plan.AddMember, Host: host}) + "`"
	}
	etcd.NoteMargin(p, m, "list a new host, and run "+join("NEW-HOST"))
	old := cluster.HostID("ITS-HOST")
	if left.Host != nil {
		old = left.Host.ID
	}
	p.LeaveToDo("To undo the removal, keep the host listed and have it join as a new member: run %s.", join(old))
}

// Retire cleans up after a member that is not coming back.
func Retire(p *engine.Planner, left Remains, finding plan.Code) {
	base := plan.Step{Finding: finding, MemberID: left.ID}
	if left.Host != nil {
		p.Try(engine.Next(base, etcd.ActionStop, left.Host.ID, StopReason))
	}
	if DeleteRemains(p, left, base) {
		AdviseOnOldHost(p, left, "")
	}
}

// AdviseOnOldHost says what a person must still do about the removed member's host.
// successor is the name of the host that is to take its place, or is empty.
func AdviseOnOldHost(p *engine.Planner, left Remains, successor string) {
	host := left.describeHost()
	if len(p.MembersNamed(left.nodeName())) > 0 || left.nodeName() == successor {
		p.LeaveToDo("Leave the Node %s alone: a controller that stays has that name too.", left.nodeName())
	} else if left.Host == nil || left.Host.K0s.Version == "" || left.Host.K0s.Workloads {
		p.LeaveToDo("If %s was also a worker, drain and delete its Node.", host)
	}
	switch {
	case p.Obs.MKE4:
		TellMKEOfRemoval(p, host)
	case !view.WasRead(left.Host):
		p.LeaveToDo("Should %s ever come back, keep k0s from starting there. On MKE, run `mkectl node remove`.", host)
	case left.Host.Distribution == cluster.K0s:
		p.LeaveToDo("Nothing on %s is wiped: run `k0s reset` there, or `mkectl node remove` on MKE.", host)
	default:
		p.LeaveToDo("On MKE, run `mkectl node remove` too.")
	}
	p.LeaveToDo("Take %s out of the load balancer and the inventory.", host)
}

// StopReason is the reason of the stop that follows a removal.
const StopReason = "only now stop k0s on the target, and keep it from starting at boot"

// DeleteRemains plans the deletion of the member's Kubernetes objects, and reports whether it has any.
// The lease is deleted last: some k0s versions wait for ever on an object that asks to leave and has no lease.
func DeleteRemains(p *engine.Planner, left Remains, base plan.Step) bool {
	helper := p.Helper(left.ID)
	if left.Name == "" || helper == nil {
		return false
	}
	var resources []cluster.Resource
	for _, o := range left.Objects {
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
