package plays

import (
	"fmt"
	"slices"

	"muster/cluster"
)

// detach copies as much of an observation as a projection writes to.
func detach(obs *cluster.Observation) *cluster.Observation {
	copied := *obs
	copied.Hosts = slices.Clone(obs.Hosts)
	return &copied
}

// A planner's roll is the cluster as the steps so far would leave it.
type planner struct {
	*roll
	request Request
	plan    ClusterPlan
	// vacancies counts the members that are to come, in place of departed ones.
	vacancies int
	vacated   []cluster.MemberID
}

// expected is the identity as apply will be able to recognise it.
func (p *planner) expected() cluster.Identity {
	identity := p.identity
	identity.Members = slices.DeleteFunc(slices.Clone(identity.Members), func(m cluster.Member) bool { return !slices.Contains(p.plan.Identity.IDs(), m.ID) })
	identity.Vacancies, identity.Departed = p.vacancies, slices.Clone(p.vacated)
	return identity
}

// vacate says that, from the last step on, a newcomer may take a departed member's place.
func (p *planner) vacate(id cluster.MemberID) {
	if p.vacancies++; id != 0 {
		p.vacated = append(p.vacated, id)
	}
	p.plan.Steps[len(p.plan.Steps)-1].After = p.expected()
}

// atomically plans all of a sequence or, if any of it is refused, none of it.
func (p *planner) atomically(sequence func()) {
	before := *p
	p.roll, p.plan.Refusals = callRoll(detach(p.obs)), nil
	sequence()
	refusals := p.plan.Refusals
	if p.plan.Refusals = before.plan.Refusals; len(refusals) > 0 {
		*p = before
	}
	for _, refusal := range refusals {
		p.refuse(Decision{Refusal: &refusal})
	}
}

// try adds the step if its guard lets it through, and reports whether the plan
// can go on. What a guard skips or refuses is written into the plan instead.
func (p *planner) try(step Step) bool {
	step.Before, step.After = p.expected(), p.expected()
	switch d := p.judge(step); d.Ruling {
	case Refuse:
		p.refuse(d)
		return false
	case Skip:
		p.note("Left out: %s.", d.Note)
	case Go:
		p.add(step)
	case Done:
	}
	return true
}

// add appends a step and moves the planner to the state that it would leave.
func (p *planner) add(step Step) {
	before := p.tally()
	step.ID, step.Before = StepID(len(p.plan.Steps)+1), p.expected()
	rule, _ := ruleFor(step.Action)
	if rule.command != nil {
		step.Command = rule.command(p.roll, step)
	}
	if rule.project != nil {
		rule.project(p.roll, step)
		p.followListing(step)
		p.roll = callRoll(p.obs)
	}
	step.After = p.expected()
	if after := p.tally(); before.Voters > 0 {
		step.VotersBefore, step.QuorumBefore = before.Voters, before.Quorum()
		step.VotersAfter, step.QuorumAfter = after.Voters, after.Quorum()
	}
	p.plan.Steps = append(p.plan.Steps, step)
}

// followListing keeps the objects known when the host that listed them leaves.
func (p *planner) followListing(step Step) {
	if step.Action == ActionRemoveMember && p.objectsKnown() {
		p.obs.Objects.From = step.Host
	}
}

func (p *planner) refuse(d Decision) {
	if !slices.Contains(p.plan.Refusals, *d.Refusal) {
		p.plan.Refusals = append(p.plan.Refusals, *d.Refusal)
	}
}

func (p *planner) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.plan.Notes, note) {
		p.plan.Notes = append(p.plan.Notes, note)
	}
}
