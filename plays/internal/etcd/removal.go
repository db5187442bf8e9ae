package etcd

import (
	"cmp"
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// A Removal is one distribution's way to take a member out: a snapshot, a move of
// the leadership, and the removal itself. Every field is optional.
type Removal struct {
	// Guard runs after the quorum guard, before each of those steps. Without one,
	// the finding behind the removal must still hold.
	Guard func(*engine.State, plan.Step, *view.Member) plan.Decision
	// Grounds returns a finding of the distribution's own that is a reason to remove the member, or an empty code.
	Grounds func(*engine.State, *view.Member) (plan.Code, string)
	// Address returns an address by which Leave would find the member and no other, or "".
	Address func(*engine.State, *view.Member) string
	// Leave removes the member at that address with the distribution's own tool.
	Leave func(h *cluster.Host, address string) op.Op
	// Backup takes a snapshot on a host where curl cannot.
	Backup func(*cluster.Host) op.Argv
	// VotersRestart is set if something restarts the voters that are left after a
	// removal, so that a run which resumes may find no quorum for minutes.
	VotersRestart bool
}

// Rules returns the three actions of a removal.
func (r Removal) Rules() map[plan.Action]engine.Rule {
	return map[plan.Action]engine.Rule{
		ActionSnapshot:          r.SnapshotRule(r.judgeSnapshot),
		ActionMoveLeader:        moveLeaderRule(r.judgeMoveLeader),
		plan.ActionRemoveMember: r.removeMemberRule(),
	}
}

// AddTo adds the three actions of a removal, for plain steps.
func (r Removal) AddTo(part *engine.Part) {
	for action, rule := range r.Rules() {
		part.AddRule(action, rule)
	}
}

// Ahead guards every step that leads up to a removal, so that none is taken for a removal that will be refused. helper is
// the voter that is to carry the step out.
func (r Removal) Ahead(s *engine.State, step plan.Step, helper *view.Member) plan.Decision {
	m := s.Member(step.MemberID)
	if m == nil {
		return r.notListed(s, step)
	}
	if d := MayRemove(s, m); !d.Goes() {
		return d
	}
	if helper == m || !helper.IsHealthy() {
		return engine.Refuse(plan.RefusedUnseen, "refusing to remove %s: the voter that was to do it is not healthy", m).
			Remedy(engine.BringVoterBack).MayClear()
	}
	if r.Guard != nil {
		return r.Guard(s, step, m)
	}
	return RequireFinding(step, m, StillHolds(s, step, m))
}

func (r Removal) notListed(s *engine.State, step plan.Step) plan.Decision {
	if s.Confirmed {
		return engine.Done("%s has left already", step.MemberID)
	}
	d := engine.Refuse(plan.RefusedQuorum, "refusing to remove %s: no etcd lists it", step.MemberID).Remedy(engine.RestoreQuorum)
	if r.VotersRestart {
		return d.MayClearAfterStart()
	}
	return d.MayClear()
}

// StillHolds reports whether the member still has the finding for which the plan removes it.
// A learner is stuck if it has not advanced from the progress that the step records, so the apply need not watch it again.
func StillHolds(s *engine.State, step plan.Step, m *view.Member) bool {
	code, _ := presence(s, m, []cluster.Progress{step.Progress})
	return step.Finding == "" || code == step.Finding
}

// RequireFinding refuses a removal whose finding no longer holds.
func RequireFinding(step plan.Step, m *view.Member, holds bool) plan.Decision {
	if holds {
		return engine.Go()
	}
	return engine.Refuse(plan.RefusedFindingGone, "refusing to remove %s: it was planned for %s, which no longer holds", m, step.Finding).
		Remedy("audit again, and make a new plan if it should still go").MayClear()
}

// Plan adds the steps of a removal, and returns the last one, which changes the membership.
// Each step starts as a copy of base. The extras follow the snapshot.
// The caller must stop a healthy member only afterwards: with two voters, the change could not commit without it.
func (r Removal) Plan(p *engine.Planner, m *view.Member, base plan.Step, extras ...plan.Step) (plan.Step, bool) {
	if !p.Permits(MayRemove(p.State, m)) {
		return plan.Step{}, false
	}
	helper := p.Helper(m.ID)
	grounds, reason := r.grounds(p.State, m)
	base.MemberID = m.ID
	base.Finding = cmp.Or(grounds, base.Finding)
	if m.Learner || !m.Started() {
		base.Progress = p.Progress(m)
	}

	snapshot := engine.Next(base, ActionSnapshot, helper.Host.ID, "keep a snapshot on a survivor, readable by root alone")
	snapshot.Path = SnapshotPath(helper.Host, snapshotName(m.ID))
	for _, step := range append([]plan.Step{snapshot}, extras...) {
		step.Host = cmp.Or(step.Host, helper.Host.ID)
		step.MemberID = m.ID
		step.Finding = base.Finding
		if !p.Try(step) {
			return plan.Step{}, false
		}
	}
	if m.IsHealthy() {
		PlanHandOver(p, base, m, helper)
	}
	if m.Health == cluster.HealthUnknown && !m.Learner {
		p.Note("muster cannot see whether %s is alive, and does not count on it.", m)
	}

	removal := engine.Next(base, plan.ActionRemoveMember, helper.Host.ID, reason)
	removal.PeerAddress = r.address(p.State, m)
	return removal, p.Try(removal)
}

func (r Removal) grounds(s *engine.State, m *view.Member) (plan.Code, string) {
	code, message := presence(s, m, s.Obs.Earlier)
	if r.Grounds != nil {
		if own, why := r.Grounds(s, m); own != "" {
			return own, fmt.Sprintf("remove %s: %s", m, why)
		}
	}
	if code == "" {
		return "", fmt.Sprintf("remove %s, as asked", m)
	}
	return code, fmt.Sprintf("remove %s: %s", m, message)
}

// NoteMargin warns of a removal that leaves no failure to spare, and says how a replacement joins.
func NoteMargin(p *engine.Planner, removed *view.Member, howToJoin string) {
	if removed.Learner {
		return
	}
	t := p.Tally()
	if t.Margin() == 0 {
		p.Note("Afterwards %d of %s healthy: the next failure costs quorum.", t.Healthy, view.Count(t.Voters, "voter"))
	}
	p.LeaveToDo("With %s left, a replacement is due, unless the cluster is meant to shrink: %s.", view.Count(t.Voters, "voter"), howToJoin)
}
