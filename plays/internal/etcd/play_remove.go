package etcd

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// A Remover plans remove-member and remove-learner, and the removals of repair.
type Remover struct {
	// Remove plans all that goes with the removal of one member.
	Remove func(*engine.Planner, *view.Member)
	// CleanUp, if set, plans what is left to do for a member that has gone already.
	CleanUp func(*engine.Planner, cluster.MemberID)
}

// AddTo adds both plays.
func (r Remover) AddTo(part *engine.Part) {
	part.AddPlay(plan.RemoveMember, r.plan)
	part.AddPlay(plan.RemoveLearner, r.plan)
}

func (r Remover) plan(p *engine.Planner) {
	id := p.Request.Member
	learnerOnly := p.Request.Play == plan.RemoveLearner
	switch m := p.Member(id); {
	case id == 0 && learnerOnly:
		r.removeStuckLearners(p)
	case id == 0:
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "remove-member has no default target").Remedy("name it with --member"))
	case m == nil && !p.Confirmed:
		p.Refuse(engine.Refuse(plan.RefusedUnseen, "refusing to remove %s: without quorum, muster cannot tell whether it is a member", id).
			Remedy(engine.SeeAudit))
	case m == nil:
		p.Note("%s is not a member.", id)
		if r.CleanUp != nil {
			r.CleanUp(p, id)
		}
	case learnerOnly && !m.Learner:
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "refusing to remove %s as a learner: it is a voter", m).
			Remedy("use remove-member if it should go"))
	default:
		r.Remove(p, m)
	}
}

func (r Remover) removeStuckLearners(p *engine.Planner) {
	for _, listed := range p.Members {
		// Each removal replaces the planner's state.
		m := p.Member(listed.ID)
		switch {
		case !m.Learner:
		case !isStuck(p.State, m):
			p.Note("The learner %s is not seen to be stuck, and is left alone.", m)
		case p.Obs.SettledSeconds < int(p.Request.Settle.Seconds()):
			p.Refuse(engine.Refuse(plan.RefusedNeedsConsent, "refusing to remove %s without --member: it was watched for %d s, not %d s",
				m, p.Obs.SettledSeconds, int(p.Request.Settle.Seconds())).
				Remedy("name it with --member, or watch it for longer with --settle"))
		default:
			r.Remove(p, m)
		}
	}
}

func isStuck(s *engine.State, m *view.Member) bool {
	code, _ := presence(s, m, s.Obs.Earlier)
	return code == LearnerStuck
}

// Repair removes the stuck learners, and each member for which due returns a finding's code. due may be nil.
// The operator has not named these members, so their removal needs --allow-removal.
func (r Remover) Repair(p *engine.Planner, due func(*engine.State, *view.Member) plan.Code) {
	if p.Request.AllowRemoval {
		r.removeStuckLearners(p)
	}
	for _, id := range p.Identity.IDs() {
		m := p.Member(id)
		var code plan.Code
		if isStuck(p.State, m) {
			code = LearnerStuck
		} else if due != nil {
			code = due(p.State, m)
		}
		switch {
		case code == "":
		case !p.Request.AllowRemoval:
			play := plan.RemoveMember
			if code == LearnerStuck {
				play = plan.RemoveLearner
			}
			named := p.Command(plan.Request{Play: play, Member: id})
			p.Refuse(engine.Refuse(plan.RefusedNeedsConsent, "refusing to remove %s unasked, though that is the cure for %s", m, code).
				Remedy("pass --allow-removal, or name it with `%s`", named))
		case code != LearnerStuck:
			r.Remove(p, m)
		}
	}
}
