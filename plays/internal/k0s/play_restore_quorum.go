package k0s

import (
	"slices"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

func planRestoreQuorum(p *engine.Planner) {
	down := p.EtcdDown()
	if len(down) == 0 && p.QuorumLost() {
		p.Refuse(engine.Refuse(spec.RefusedNoCure, "cannot restore quorum: no voter in reach has its etcd stopped and its data intact").
			Remedy("%s", wayToQuorum(p.State)))
	}
	startTogether(p, down)
	for _, h := range p.ForeignHosts {
		if len(down) > 0 && p.SharesCA(h) && h.Etcd.Running {
			p.Note("WARNING: %s runs with other data under the same CA. It may come to follow the leader of the hosts "+
				"that are started, and still serve its own data. Take it out of the load balancer first.", view.NameOf(h))
			p.LeaveToDo("Audit again. If the started hosts are the real cluster, have %s rejoin.", view.NameOf(h))
		}
	}
}

func wayToQuorum(s *engine.State) string {
	for _, f := range s.Findings() {
		if f.Explains {
			return "the cause is " + string(f.Code) + ", and `muster audit` gives its cure"
		}
	}
	return "bring the missing hosts back or mend the network; if a majority is lost for good, restore from a backup"
}

// startTogether waits only after the last start, since none of the members may
// turn healthy until a majority runs.
func startTogether(p *engine.Planner, hosts []*cluster.Host) {
	finding := etcd.MemberDown
	if p.QuorumLost() {
		finding = etcd.NoQuorum
	}
	first := len(p.Plan.Steps)
	for _, h := range hosts {
		// A host that no start helps must not keep the others from being started.
		if d := startMayHelp(h); !d.Goes() && slices.ContainsFunc(hosts, func(h *cluster.Host) bool { return startMayHelp(h).Goes() }) {
			p.LeaveToDo("This leaves one voter down: %v.", d.Refusal)
			continue
		} else if !p.Permits(d) {
			continue
		}
		p.Try(spec.Step{
			Action: ActionStart, Host: h.ID, MemberID: idOn(p.State, h), Finding: finding, Reason: describeDown(h), Start: h.Service.Start,
		})
	}
	var started []cluster.HostID
	for _, step := range p.Plan.Steps[first:] {
		started = append(started, step.Host)
	}
	if len(started) == 0 {
		return
	}
	noteLeaves(p, started)
	p.Add(spec.Step{
		Action: ActionAwaitMembers, Host: started[len(started)-1], Awaits: started, Finding: finding,
		Reason: "wait until the started members are healthy",
	})
}

// noteLeaves lists what starting these hosts does to pending leaves.
func noteLeaves(p *engine.Planner, started []cluster.HostID) {
	if !p.APIAnswered() {
		p.Note("The objects cannot be read. A start cancels a pending leave of that member, and may set off that of any other.")
	}
	for _, o := range pendingLeaves(p.State) {
		m := p.Member(o.MemberID)
		if m.Host != nil && slices.Contains(started, m.Host.ID) && o.Name == m.ObjectName() {
			p.Note("Starting %s cancels its pending leave.", m)
		} else {
			p.Note("Object %s asks %s to leave; k0s may carry that out once the voters are back.", o.Name, m)
		}
	}
}
