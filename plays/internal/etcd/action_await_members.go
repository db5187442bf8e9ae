package etcd

import (
	"fmt"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionAwaitMembers waits until the members that were started are healthy.
const ActionAwaitMembers plan.Action = "await-members"

func (r Starter) awaitRule() engine.Rule {
	return engine.Waiting(op.Wait{}, engine.Rule{
		Pending:        r.pendingMembers,
		Failed:         func(s *engine.State, step plan.Step) string { return s.FailedStart("", step.Awaits...) },
		Project:        r.projectMembers,
		Effect:         engine.Says("the members are healthy"),
		Within:         op.Startup,
		WhileContested: true,
		Impact:         engine.Impact{Takes: r.Takes},
	})
}

func (r Starter) pendingMembers(s *engine.State, step plan.Step) string {
	if !s.Confirmed {
		return "no member has quorum"
	}
	for _, id := range step.Awaits {
		h := s.Host(id)
		if s.NoMemberOn(h) {
			// The plan may have started the host of a removed member: with every controller stopped, it looked like a voter.
			continue
		}
		if !s.MemberOn(h).IsHealthy() || !r.IsUp(h) {
			return fmt.Sprintf("the member on %s is not healthy", id)
		}
	}
	return ""
}

func (r Starter) projectMembers(s *engine.State, step plan.Step) {
	helper := s.Helper(0)
	if helper == nil {
		return
	}
	for _, id := range step.Awaits {
		if m := s.MemberAt(id); m != nil {
			ProjectVoting(m.Host, m.ID, helper.Host)
			r.Project(s, m)
		}
	}
}
