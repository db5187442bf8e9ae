package etcd

import (
	"fmt"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionMoveLeader has a member hand its leadership to the step's helper, before the member is removed or stopped.
const ActionMoveLeader plan.Action = "move-leader"

func moveLeaderRule(judge engine.Guard) engine.Rule {
	return engine.Rule{
		Judge:   judge,
		Pending: pendingMoveLeader,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.MoveLeader{Etcd: op.EtcdOn(s.Host(step.Host)), To: s.RealID(step, s.MemberAt(step.Helper))}
		},
		Effect: func(_ *engine.State, step plan.Step) string { return fmt.Sprintf("%s no longer leads", step.MemberID) },
		Needs:  HostMayBeUnlisted,
	}
}

// HostMayBeUnlisted is the Needs function of a step on the host of a removed member.
// The operator may take that host out of the inventory before the plan is finished.
func HostMayBeUnlisted(_ plan.Step, needs *op.Needs) { needs.HostMayBeUnlisted = true }

func (r Removal) judgeMoveLeader(s *engine.State, step plan.Step) plan.Decision {
	if d := r.Ahead(s, step, s.MemberAt(step.Helper)); !d.Goes() {
		return d
	}
	switch m := s.Member(step.MemberID); {
	case s.Leader != m.ID:
		return engine.Skip("%s does not lead", m)
	case !m.IsHealthy() || m.Host.ID != step.Host:
		return engine.Skip("%s leads but is out of reach; its removal will cost an election", m)
	}
	return engine.Go()
}

func (r Rolling) handOverRule() engine.Rule {
	return HandOverRule(func(s *engine.State, step plan.Step) plan.Decision {
		if r.wasTakenDown(s.Host(step.Host), step) {
			return engine.Done("it has been taken down since the plan was made")
		}
		return r.MayGoDown(s, step)
	})
}

// HandOverRule moves the leadership away from a controller that is about to be taken down.
// goesDown is the guard of that later step, so that the leadership does not move in vain.
func HandOverRule(goesDown engine.Guard) engine.Rule {
	return moveLeaderRule(func(s *engine.State, step plan.Step) plan.Decision {
		if s.Leader != step.MemberID {
			return engine.Skip("%s does not lead", step.Rolling.Name)
		}
		if d := goesDown(s, step); !d.Goes() {
			return d
		}
		if heir := s.MemberAt(step.Helper); !heir.IsHealthy() || heir.ID == step.MemberID {
			return engine.Refuse(plan.RefusedUnseen, "refusing to hand the leadership to %s: its member is not healthy", step.Helper).
				Remedy(engine.BringVoterBack).MayClear()
		}
		return engine.Go()
	})
}

// PlanHandOver adds the step in which m hands its leadership to heir. It adds nothing if heir is nil.
func PlanHandOver(p *engine.Planner, base plan.Step, m, heir *view.Member) {
	if heir == nil {
		return
	}
	reason := fmt.Sprintf("if %s leads by then, hand over to %s and spare the cluster an election", m.Name, heir.Name)
	move := engine.Next(base, ActionMoveLeader, m.Host.ID, reason)
	move.Helper = heir.Host.ID
	p.Add(move)
}

func pendingMoveLeader(s *engine.State, step plan.Step) string {
	if !s.Confirmed || s.Leader == 0 || s.Leader == step.MemberID {
		return fmt.Sprintf("no other member than %s leads yet", step.MemberID)
	}
	return ""
}
