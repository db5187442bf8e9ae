package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/view"
)

// A Planner builds one cluster's plan. Its State is the cluster as the steps so
// far would leave it, and is replaced by each step that has a projection. So a
// member or a host must be looked up again after Try or Add.
type Planner struct {
	*State
	Request plan.Request
	Plan    plan.ClusterPlan
	// newMembers counts the members that are to come, in place of the departed ones.
	newMembers int
	departed   []cluster.MemberID
	// founder is the first member of the new cluster that the plan founds, if it founds one.
	founder cluster.MemberID
	// deferred are the refusals that hold no step back. They join the plan's own at the end.
	deferred []plan.Refusal
}

// PlanFor plans the requests one after another, each on the state that the one
// before would leave. The observation is not changed.
func (s *State) PlanFor(requests ...plan.Request) plan.ClusterPlan {
	p := &Planner{State: s.Scratch()}
	p.Plan = plan.ClusterPlan{
		Name: s.Obs.Name, Identity: s.Identity, Steps: []plan.Step{}, Refusals: []plan.Refusal{}, Gaps: s.gapsFor(requests),
		Memberless: len(s.Memberless) > 0,
	}
	if s.isUnreachable(requests) {
		p.leaveForLater(requests)
		return p.Plan
	}
	for _, p.Request = range requests {
		p.Request.Host = s.FirstEntry(p.Request.Host)
		p.Request.AllowOutage = p.Request.AllowOutage || s.Obs.AllowOutage
		p.CertWarning = cmp.Or(p.Request.CertWarning, s.CertWarning)
		p.planRequest()
	}
	p.Plan.Refusals = append(p.Plan.Refusals, p.deferred...)
	if len(requests) > 0 && len(p.Plan.Steps)+len(p.Plan.Refusals) == 0 {
		p.noteOtherFaults(requests[0].Play)
	}
	if len(s.Obs.Endpoints) > 0 {
		p.Note("Its etcd is external. %s", view.ListForRepairs(s.Obs))
	}
	if len(p.Plan.Steps) > 0 {
		p.Plan.Distribution = s.Distribution.Name
		p.Plan.Hosts = s.plannedHosts(p.Plan.Steps)
		for _, h := range s.unread() {
			p.Plan.Unread = append(p.Plan.Unread, h.ID)
		}
	}
	return p.Plan
}

func (p *Planner) planRequest() {
	if !p.Permits(p.supported()) {
		return
	}
	play := p.Request.Play
	maySettle := play.Spec().OnlyStarts && p.StartsMaySettle() && len(p.EtcdDown()) > 0
	switch planned := p.planFunc(p.Request); {
	case p.Contested && !maySettle && !play.Spec().Rebuilds:
		p.Refuse(p.refuseContested())
	case planned != nil:
		planned(p)
	case play.Exists():
		remedy := cmp.Or(p.Distribution.Instead[play], "leave this cluster out with --cluster or --select")
		p.Refuse(Refuse(plan.RefusedWrongPlay, "%s is not available on %s", play, p.Distribution.Name).Remedy("%s", remedy))
	default:
		p.Refuse(Refuse(plan.RefusedWrongPlay, "there is no play %q", play).Remedy("use one of %v", plan.Plays()))
	}
}

// planFunc returns the play's function, or nil if the distribution lacks it. If no control plane was seen, it takes the play
// from any distribution: the hosts may only be unreachable, and the play then says what is missing.
func (s *State) planFunc(request plan.Request) PlanFunc {
	play := request.Play
	if planned := s.Distribution.WithoutMembers[play]; planned != nil && (len(s.Memberless) > 0 || request.Snapshot.LacksEtcd()) {
		return planned
	}
	if s.Distribution.Name == s.View.Distribution() {
		return s.Distribution.Plays[play]
	}
	for _, d := range s.all {
		if p := d.Plays[play]; p != nil {
			return p
		}
	}
	return nil
}

// noteOtherFaults keeps a plan without steps from being read as good news.
func (p *Planner) noteOtherFaults(play plan.Play) {
	var codes []string
	for _, f := range p.Findings() {
		if f.Severity != plan.Info && !slices.Contains(codes, string(f.Code)) {
			codes = append(codes, string(f.Code))
		}
	}
	if len(codes) > 0 {
		p.Note("%s has nothing to do here, but the cluster is not well: it has %s. `muster audit` gives the cure.",
			play, strings.Join(codes, ", "))
	}
}

// Expected is the identity as an apply will be able to recognise it. The ID of a
// member that is yet to join cannot be known, so it is only counted, in NewMembers.
func (p *Planner) Expected() cluster.Identity {
	identity := p.Identity
	if p.newMembers > 0 {
		madeUp := func(m cluster.Member) bool { return m.ID != p.founder && !slices.Contains(p.Plan.Identity.IDs(), m.ID) }
		identity.Members = slices.DeleteFunc(slices.Clone(identity.Members), madeUp)
	}
	identity.NewMembers = p.newMembers
	identity.Departed = slices.Clone(p.departed)
	return identity
}

// ExpectNewMember records that one unknown member may join from the last step on. id is the member that it replaces, or 0.
func (p *Planner) ExpectNewMember(id cluster.MemberID) {
	p.newMembers++
	if id != 0 {
		p.departed = append(p.departed, id)
	}
	p.LastStep().After = p.Expected()
}

// SetFounder records the first member of the new cluster that the plan creates. Unlike the ID of a member that joins, its ID
// is known in advance, so Expected keeps it.
func (p *Planner) SetFounder(founder cluster.MemberID) { p.founder = founder }

// LastStep is the one that was added last.
func (p *Planner) LastStep() *plan.Step { return &p.Plan.Steps[len(p.Plan.Steps)-1] }

// AllOrNothing plans all of a sequence or, if any of it is refused, none of it.
func (p *Planner) AllOrNothing(sequence func()) {
	before := *p
	p.State = p.Scratch()
	p.Plan.Refusals = nil
	sequence()
	refusals := p.Plan.Refusals
	p.Plan.Refusals = before.Plan.Refusals
	if len(refusals) > 0 {
		*p = before
	}
	for _, refusal := range refusals {
		p.Refuse(plan.Decision{Refusal: &refusal})
	}
}

// InOrder plans the phases of a play, up to the first that is refused. A phase adds no step where none is needed.
func (p *Planner) InOrder(phases ...func()) {
	refusals := len(p.Plan.Refusals)
	for _, phase := range phases {
		if phase(); len(p.Plan.Refusals) > refusals {
			return
		}
	}
}

// Try adds the step if its guard lets it through, and reports whether the plan
// can go on. What a guard skips or refuses is written into the plan instead.
func (p *Planner) Try(step plan.Step) bool {
	step.Before = p.Expected()
	step.After = step.Before
	switch d := p.decide(step); d.Ruling {
	case plan.Refuse:
		p.Refuse(d)
		return false
	case plan.Skip:
		p.Note("Left out: %s.", d.Note)
	case plan.Go:
		p.Add(step)
	case plan.Done:
	}
	return true
}

// Add appends a step without running its guard, which then runs only when the plan is applied. The planner moves to the
// state that the step would leave.
func (p *Planner) Add(step plan.Step) {
	before := p.Tally()
	rule := p.Distribution.RuleFor(step)
	step.ID = plan.StepID(len(p.Plan.Steps) + 1)
	step.Before = p.Expected()
	step.Command = rule.Op(p.State, step).Text()
	step.Irreversible = rule.Impact.Final
	if rule.Note != nil && rule.Note(p.State, step) != "" {
		p.Note("%s", rule.Note(p.State, step))
	}
	tolerates := p.toleranceDuring(step, rule.Impact)
	if rule.Project != nil {
		rule.Project(p.State, step)
		p.State = p.Recomputed()
	}
	step.After = p.Expected()
	if after := p.Tally(); before.Voters > 0 {
		step.VotersBefore, step.QuorumBefore = before.Voters, before.Quorum()
		step.VotersAfter, step.QuorumAfter = after.Voters, after.Quorum()
		step.Tolerates = new(max(min(tolerates, after.Margin()), noQuorum))
	}
	p.Plan.Steps = append(p.Plan.Steps, step)
}

// Permits reports whether a guard says Go, and writes its refusal into the plan if not.
func (p *Planner) Permits(d plan.Decision) bool {
	if !d.Goes() {
		p.Refuse(d)
	}
	return d.Goes()
}

// Refuse writes a refusal into the plan, once.
func (p *Planner) Refuse(d plan.Decision) {
	if !slices.Contains(p.Plan.Refusals, *d.Refusal) {
		p.Plan.Refusals = append(p.Plan.Refusals, *d.Refusal)
	}
}

// GoOnDespiteRefusals lets the rest be planned. The refusals so far stay in the plan, so that it does not pass for whole.
func (p *Planner) GoOnDespiteRefusals() {
	p.deferred, p.Plan.Refusals = slices.Concat(p.deferred, p.Plan.Refusals), nil
}

// Note tells the plan's reviewer something, once.
func (p *Planner) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Plan.Notes, note) {
		p.Plan.Notes = append(p.Plan.Notes, note)
	}
}

// LeaveToDo says what a person must do afterwards.
func (p *Planner) LeaveToDo(format string, args ...any) {
	p.Plan.LeftToDo = append(p.Plan.LeftToDo, fmt.Sprintf(format, args...))
}

// Next returns a copy of a step for another action.
func Next(base plan.Step, action plan.Action, host cluster.HostID, reason string) plan.Step {
	base.Action = action
	base.Host = host
	base.Reason = reason
	return base
}

// Only returns a copy of a step that is taken also, or only, after a failure.
func Only(when plan.When, step plan.Step) plan.Step {
	step.When = when
	return step
}

// On returns a copy of a step that is about a Kubernetes resource.
func On(resource cluster.Resource, step plan.Step) plan.Step {
	step.Resource = resource
	return step
}
