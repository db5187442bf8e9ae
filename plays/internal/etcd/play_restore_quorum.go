package etcd

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// Plan is the PlanFunc of restore-quorum.
func (r Starter) Plan(p *engine.Planner) {
	if loss := p.Loss(); loss.OfMajority() {
		p.Refuse(engine.Refuse(plan.RefusedNoCure, "no start can restore quorum: %s", DescribeLoss(loss)).
			Remedy("protect the newest survivor, and run `muster audit`, which gives the command to recover"))
		return
	}
	if !p.Permits(HasNoRival(p.State).Refusing("start any voter")) {
		return
	}
	down := p.EtcdDown()
	if len(down) == 0 && p.QuorumLost() {
		p.Refuse(engine.Refuse(plan.RefusedNoCure, "cannot restore quorum: no reachable voter has its etcd stopped and its data intact").
			Remedy("%s", wayToQuorum(p.State)))
	}
	r.StartTogether(p, down)
	for _, h := range p.ForeignHosts {
		if len(down) > 0 && p.SharesCA(h) && h.Etcd.Running {
			p.Note("WARNING: %s serves other data under the same CA. Take it out of the load balancer.", view.NameOf(h))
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
	return "bring the missing hosts back or mend the network; if a majority is gone for good, `muster audit` gives the way to recover"
}

// StartTogether plans a start on each host, and one wait after the last.
// It does not wait in between, since no member can turn healthy until a majority runs.
func (r Starter) StartTogether(p *engine.Planner, hosts []*cluster.Host) {
	finding := plan.MemberDown
	if p.QuorumLost() {
		finding = plan.NoQuorum
	}
	first := len(p.Plan.Steps)
	helps := func(h *cluster.Host) bool { return StartMayHelp(p.State, h).Goes() }
	for _, h := range hosts {
		switch d := StartMayHelp(p.State, h); {
		case !d.Goes() && slices.ContainsFunc(hosts, helps):
			// A host that no start helps must not keep the others from being started.
			p.LeaveToDo("This leaves one voter down: %v.", d.Refusal)
		case p.Permits(d):
			p.Try(plan.Step{
				Action: ActionStart, Host: h.ID, MemberID: p.IDOn(h), Finding: finding, Reason: DescribeDown(r.Program, h), Start: h.Service.Start,
			})
		}
	}
	var started []cluster.HostID
	for _, step := range p.Plan.Steps[first:] {
		started = append(started, step.Host)
	}
	if len(started) == 0 {
		return
	}
	r.Note(p, started)
	p.Add(plan.Step{
		Action: ActionAwaitMembers, Host: started[len(started)-1], Awaits: started, Finding: finding,
		Reason: "wait until the started members are healthy",
	})
}

// DescribeDown says whether the program is stopped or active, on a host whose etcd does not run.
func DescribeDown(program string, h *cluster.Host) string {
	switch {
	case program == "etcd":
		return fmt.Sprintf("etcd does not run on %s; its data is there", h.ID)
	case h.Service.Active:
		return fmt.Sprintf("%s is active on %s, but its etcd does not run", program, h.ID)
	}
	return fmt.Sprintf("%s is stopped on %s; its etcd data is there", program, h.ID)
}
