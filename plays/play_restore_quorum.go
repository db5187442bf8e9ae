package plays

import (
	"fmt"
	"slices"

	"muster/cluster"
)

func (p *planner) restoreQuorum() {
	down := p.etcdDown()
	if len(down) == 0 && p.quorumLost() {
		p.refuse(refuse(RefusedNoCure, "bring the missing hosts back or mend the network; if a majority is lost for good, restore from a backup",
			"cannot restore quorum: no voter in reach has its etcd stopped and its data intact"))
	}
	p.startTogether(down)
	for _, h := range p.outsiders {
		if len(down) > 0 && p.sharesCA(h) && h.Etcd.Running {
			p.note("WARNING: %s runs with other data under the same CA. It may come to follow the leader of the hosts that are started, "+
				"and still serve its own data. Take it out of the load balancer first.", nameOf(h))
			p.plan.LeftToDo = append(p.plan.LeftToDo, fmt.Sprintf("Audit again. If the started hosts are the real cluster, have %s rejoin.", nameOf(h)))
		}
	}
}

// startTogether waits only after the last start, since none of the members may
// turn healthy until a majority runs.
func (p *planner) startTogether(hosts []*cluster.Host) {
	lost, first := p.quorumLost(), len(p.plan.Steps)
	await := Step{Action: ActionAwaitMembers, Finding: MemberDown, Reason: "wait until the started members are healthy"}
	if lost {
		await.Finding = NoQuorum
	}
	for _, h := range hosts {
		step := Step{Action: ActionStart, Host: h.ID, Finding: await.Finding, Reason: describeDown(h), Start: h.Service.Start}
		if m := p.memberOn(h); m != nil {
			step.MemberID = m.ID
		}
		p.try(step)
	}
	for _, step := range p.plan.Steps[first:] {
		await.Host, await.Awaits = step.Host, append(await.Awaits, step.Host)
	}
	if len(await.Awaits) > 0 {
		p.noteLeaves(await.Awaits)
		p.add(await)
	}
}

// noteLeaves lists what starting these hosts does to pending leaves.
func (p *planner) noteLeaves(started []cluster.HostID) {
	if !p.objectsKnown() {
		p.note("The objects cannot be read. A start cancels a pending leave of that member, and may set off that of any other.")
	}
	for _, o := range p.armedLeaves() {
		m := p.member(o.MemberID)
		if m.host != nil && slices.Contains(started, m.host.ID) && o.Name == m.objectName() {
			p.note("Starting %s cancels its pending leave.", m)
		} else {
			p.note("Object %s asks %s to leave; k0s may carry that out once the voters are back.", o.Name, m)
		}
	}
}
