package etcd

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// Plan is the PlanFunc of restart and reboot. If one host is refused, the others are still planned.
func (r Rolling) Plan(p *engine.Planner) {
	if planKills(p) || r.planMending(p) || !p.Permits(mayRoll(p)) {
		return
	}
	order := LeaderLast(p.State)
	if p.Request.Member != 0 {
		order = []cluster.MemberID{p.Request.Member}
	}
	var previous cluster.MemberID
	for _, id := range order {
		steps := len(p.Plan.Steps)
		p.AllOrNothing(func() { r.planController(p, p.Member(id), previous) })
		if len(p.Plan.Steps) > steps {
			previous = id
		}
	}
	for _, h := range p.Controllers() {
		if p.Request.Member == 0 && p.NoMemberOn(h) {
			p.Note("%s has no member, and is left alone.", view.NameOf(h))
		}
	}
}

// LeaderLast orders the members so that the leadership moves once at most.
func LeaderLast(s *engine.State) []cluster.MemberID {
	order := s.Identity.IDs()
	if i := slices.Index(order, s.Leader); i >= 0 {
		order = append(slices.Delete(order, i, i+1), s.Leader)
	}
	return order
}

func rebootIsAllowed(request plan.Request) plan.Decision {
	if request.Play == plan.Reboot && !request.AllowReboot {
		return engine.Refuse(plan.RefusedReboot, "refusing to reboot a controller unasked").Remedy("pass --allow-reboot")
	}
	return engine.Go()
}

func mayRoll(p *engine.Planner) plan.Decision {
	request := p.Request
	switch d := rebootIsAllowed(request); {
	case !d.Goes():
		return d
	case len(p.DataHosts) == 0 && len(p.InReach()) == len(p.Controllers()):
		return engine.Refuse(plan.RefusedWrongPlay, "no controller here has an etcd member, so muster cannot tell when one may go down").
			Remedy("leave this cluster out with --cluster or --select")
	case !p.Confirmed:
		return engine.Refuse(plan.RefusedQuorum, "refusing to %s anything: no member is seen to have quorum", request.Play).
			Remedy(engine.SeeAudit)
	case request.Member != 0 && p.Member(request.Member) == nil:
		return engine.Refuse(plan.RefusedUnseen, "refusing to %s %s: it is not a member", request.Play, request.Member).
			Remedy(engine.SeeAudit)
	}
	return engine.Go()
}

// planController plans the restart or the reboot of one member.
// The leadership goes to the member that was restarted before, so that it need not move again.
func (r Rolling) planController(p *engine.Planner, m *view.Member, previous cluster.MemberID) {
	if m.Host == nil {
		p.Refuse(engine.Refuse(plan.RefusedUnseen, "refusing to %s %s: its host is not known", p.Request.Play, m).
			Remedy("add its host to the inventory, or remove the member"))
		return
	}
	r.planSteps(p, r.StepOn(p, m.Host), m, cmp.Or(p.Member(previous), p.Helper(m.ID)))
}

// StepOn returns what the steps that take a controller down have in common.
// The host must have a member, unless it is on kine or on an external etcd.
func (r Rolling) StepOn(p *engine.Planner, h *cluster.Host) plan.Step {
	if m := p.MemberOn(h); m != nil {
		return plan.Step{Host: h.ID, MemberID: m.ID, Start: r.Start(h), Rolling: r.describeController(p, m)}
	}
	planned := r.describeHost(p, h)
	planned.Name = h.Hostname
	planned.Storage = cmp.Or(StorageOf(h), "unknown")
	planned.Healthy = len(p.Serving())
	planned.Outage = p.Request.AllowOutage && !othersServe(p.State, h)
	return plan.Step{Host: h.ID, Start: r.Start(h), Rolling: planned}
}

// planSteps takes one controller down and brings it back. m and heir are nil where there is no leadership to hand over.
func (r Rolling) planSteps(p *engine.Planner, base plan.Step, m, heir *view.Member) {
	h := p.Host(base.Host)
	if !p.Permits(r.MayGoDown(p.State, base)) {
		return
	}
	NoteController(p, h, *base.Rolling)
	if r.Node(h) != "" {
		p.Note("After each controller, muster waits until its Node is Ready and its kubelet has reported anew.")
	}
	node := cluster.Resource{Kind: cluster.KindNode, Name: r.Node(h)}
	if base.Rolling.DrainSeconds > 0 {
		p.Add(engine.On(node, engine.Next(base, ActionDrain, h.ID, DrainReason)))
	}
	PlanHandOver(p, base, m, heir)
	for _, step := range r.downAndUp(base, p.Request.Program) {
		p.Add(step)
	}
	if base.Rolling.DrainSeconds > 0 {
		uncordon := engine.Next(base, ActionUncordon, h.ID, "let pods back, if the cordon is muster's")
		p.Add(engine.Only(plan.Always, engine.On(node, uncordon)))
	}
}

func (r Rolling) describeController(p *engine.Planner, m *view.Member) *plan.Rolling {
	planned := r.describeHost(p, m.Host)
	planned.Name, planned.PeerURL, planned.Healthy = m.Name, m.PeerURL(), p.Tally().Healthy
	// The plan records consent only where it is needed.
	planned.Outage = p.Request.AllowOutage && StopCostsQuorum(p.State, m)
	return planned
}

func (r Rolling) describeHost(p *engine.Planner, h *cluster.Host) *plan.Rolling {
	request := p.Request
	planned := &plan.Rolling{
		Boot: h.Boot.ID, Version: cmp.Or(h.K0s.Version, h.K0s.DiskVersion),
		Reboot: request.Play == plan.Reboot, WhileDown: request.Program != nil, Late: request.Late,
	}
	if planned.Reboot && r.Node(h) != "" {
		planned.DrainSeconds = DrainSeconds(request)
	}
	return planned
}

// downAndUp gives the steps during which the controller does not answer.
func (r Rolling) downAndUp(base plan.Step, program *plan.Program) (steps []plan.Step) {
	awaited := "and wait until the same member has caught up" + r.withAPI(" and its API server is ready")
	if hasNoMember(base) {
		awaited = "and wait until its API server is ready"
	}
	planned := base.Rolling
	base.Outage = planned.Outage
	next := func(action plan.Action, format string, args ...any) plan.Step {
		return engine.Next(base, action, base.Host, fmt.Sprintf(format, args...))
	}
	reboot := next(actionReboot, "reboot %s, %s", planned.Name, awaited)
	reboot.Reboot = true
	switch {
	case !planned.WhileDown && planned.Reboot:
		return []plan.Step{reboot}
	case !planned.WhileDown:
		return []plan.Step{next(ActionRestartController, "restart %s, %s", planned.Name, awaited)}
	}
	steps = []plan.Step{
		next(ActionStopController, "stop it for %s", program.Name),
		next(actionRunProgram, "run %s on your machine", program.Name),
	}
	start := next(actionStartController, "validate the next start, start %s, %s", planned.Name, awaited)
	if planned.Reboot {
		steps = append(steps, reboot)
		start.Reason = fmt.Sprintf("start %s again, if the run ends before its reboot", planned.Name)
	}
	return append(steps, engine.Only(plan.Always, start))
}

// NoteController tells the reviewer what it costs to take the host down.
func NoteController(p *engine.Planner, h *cluster.Host, planned plan.Rolling) {
	if planned.Outage && planned.Storage != "" {
		p.Note("There is no Kubernetes API for as long as %s is down.", view.NameOf(h))
	} else if planned.Outage {
		p.Note("With %s, there is no quorum and no Kubernetes API for as long as a controller is down.",
			view.Count(p.Tally().Voters, "voter"))
	}
	if planned.WhileDown {
		p.Note("A resume runs the program again for a host where it has not succeeded.")
	}
	if node := h.Vitals.Node; node != nil && !node.Missing && !node.Ready {
		p.Note("WARNING: the Node %s is not Ready now. The run stops there, unless it is Ready afterwards.", node.Name)
	}
	if planned.Reboot && h.Boot.Hostname == "" {
		p.Note("WARNING: %s has no name in /etc/hostname, so muster cannot check that a boot keeps its name.", h.ID)
	}
}
