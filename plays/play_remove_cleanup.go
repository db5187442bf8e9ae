package plays

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

// leftovers is what a member leaves behind outside etcd.
type leftovers struct {
	id cluster.MemberID
	// host is nil if it is not known.
	host *cluster.Host
	// name is empty if the member never started, and so made no objects.
	name    string
	address string
	objects []cluster.Object
	// nameShared is set if a member that stays has the same name.
	nameShared bool
}

func (r *roll) leftoversOf(m *member) leftovers {
	l := r.departed(m.ID)
	l.host, l.name, l.address = m.host, m.objectName(), m.PeerAddress()
	if own, ok := r.ownObject(m); ok && own.MemberID == 0 {
		l.objects = append(l.objects, own)
	}
	return l
}

// departed gathers the leftovers of a member from its objects alone.
func (r *roll) departed(id cluster.MemberID) leftovers {
	l := leftovers{id: id}
	for _, o := range r.objects() {
		if o.MemberID != id {
			continue
		}
		l.objects, l.name, l.address = append(l.objects, o), o.Name, o.PeerAddress
	}
	for _, h := range r.holders {
		if r.expelled(h) && (ownID(h) == id || ownID(h) == 0 && l.name != "" && strings.EqualFold(nextName(h), l.name)) {
			l.host = h
		}
	}
	return l
}

// retire cleans up after a member that is not coming back.
func (p *planner) retire(l leftovers, finding Code) {
	if p.cleanUpAfter(l, Step{Finding: finding}); l.name != "" && p.helper(l.id) != nil {
		l.nameShared = len(p.bearers(l.nodeName())) > 0
		p.plan.LeftToDo = append(p.plan.LeftToDo, l.leftToDo()...)
	}
}

// cleanUpAfter deletes the lease last: some k0s versions wait for ever on an
// object that asks to leave and has no lease.
func (p *planner) cleanUpAfter(l leftovers, base Step) {
	if base.MemberID = l.id; l.host != nil {
		stop := base
		stop.Action, stop.Host = ActionStop, l.host.ID
		stop.Reason = "only now stop k0s on the target, and keep it from starting at boot"
		// A join that fails may leave k0s running, whatever its state is now.
		if base.Return != nil {
			p.add(stop)
		} else {
			p.try(stop)
		}
	}
	helper := p.helper(l.id)
	if l.name == "" || helper == nil {
		return
	}
	base.Action, base.Host = ActionDeleteObject, helper.host.ID
	discard := func(kind cluster.Kind, name string) {
		step := base
		step.Resource, step.Reason = cluster.Resource{Kind: kind, Name: name}, fmt.Sprintf("k0s never deletes the %s of a member that has left", kind)
		if validName(name) {
			p.try(step)
		}
	}
	for _, o := range l.objects {
		discard(cluster.KindEtcdMember, o.Name)
	}
	discard(cluster.KindControlNode, l.hostname())
	discard(cluster.KindLease, l.lease())
}

func (l leftovers) hostname() string {
	if l.host != nil && l.host.Etcd.HasData {
		return strings.ToLower(l.host.Hostname)
	}
	return l.name
}

func (l leftovers) nodeName() string {
	if l.host != nil && l.host.K0s.NodeName != "" {
		return strings.ToLower(l.host.K0s.NodeName)
	}
	return l.hostname()
}

func (l leftovers) lease() string {
	if i := slices.IndexFunc(l.objects, func(o cluster.Object) bool { return strings.HasPrefix(o.Lease, leasePrefix) }); i >= 0 {
		return l.objects[i].Lease
	}
	if l.host != nil && parseVersion(l.host.K0s.DiskVersion).leaseFollowsKubelet() {
		return leasePrefix + l.nodeName()
	}
	return leasePrefix + l.hostname()
}

// leftToDo names the host with its address, since another may bear the same name.
func (l leftovers) leftToDo() []string {
	var todo []string
	host := l.hostname()
	switch {
	case l.host != nil && l.host.Failure == nil:
		host = nameOf(l.host)
	case l.host != nil:
		host = fmt.Sprintf("%s (%s)", host, l.host.ID)
	case l.address != "":
		host = fmt.Sprintf("%s (%s)", host, l.address)
	}
	if l.nameShared {
		todo = append(todo, fmt.Sprintf("Leave the Node %s alone: a controller that stays has that name too.", l.nodeName()))
	} else if l.host == nil || l.host.K0s.Version == "" || l.host.K0s.Workloads {
		todo = append(todo, fmt.Sprintf("If %s was also a worker, drain and delete its Node.", host))
	}
	switch {
	case l.host == nil || l.host.Failure != nil:
		todo = append(todo, fmt.Sprintf("Should %s ever come back, keep k0s from starting there. On MKE, run `mkectl node remove`.", host))
	case l.host.Distribution == cluster.K0s:
		todo = append(todo, fmt.Sprintf("Nothing on %s is wiped: run `k0s reset` there, or `mkectl node remove` on MKE.", host))
	default:
		todo = append(todo, "On MKE, run `mkectl node remove` too.")
	}
	return append(todo, fmt.Sprintf("Take %s out of the load balancer and the inventory.", host))
}
