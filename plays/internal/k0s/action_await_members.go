package k0s

import (
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// ActionAwaitMembers waits until the members that were started are healthy.
const ActionAwaitMembers spec.Action = "await-members"

func init() {
	rules.Add(ActionAwaitMembers, engine.Waiting(op.Wait{}, engine.Rule{
		Pending:        pendingMembers,
		Failed:         func(s *engine.State, step spec.Step) string { return s.FailedStart("", step.Awaits...) },
		Project:        projectMembers,
		Effect:         engine.Says("the members are healthy"),
		Within:         op.Startup,
		WhileContested: true,
		Impact:         engine.Impact{Takes: startTakes},
	}))
}

func pendingMembers(s *engine.State, step spec.Step) string {
	if !s.Confirmed {
		return "no member has quorum"
	}
	for _, id := range step.Awaits {
		h := s.Host(id)
		if s.NoMemberOn(h) {
			// With every controller stopped, a removed one could not be told from a voter.
			continue
		}
		if !s.MemberOn(h).IsHealthy() || h.K0s.Version == "" {
			return fmt.Sprintf("the member on %s is not healthy", id)
		}
	}
	return ""
}

func projectMembers(s *engine.State, step spec.Step) {
	witness := s.Helper(0)
	if witness == nil {
		return
	}
	for _, id := range step.Awaits {
		if m := s.MemberAt(id); m != nil {
			projectVoting(m.Host, m.ID, witness.Host)
			projectOwnObject(s, m)
		}
	}
}

// projectVoting makes a host look as it does once its member votes beside a healthy peer's.
func projectVoting(h *cluster.Host, id cluster.MemberID, peer *cluster.Host) {
	h.Etcd.Status = peer.Etcd.Status
	h.Etcd.Status.MemberID = id
	h.Etcd.Members = peer.Etcd.Members
	h.Etcd.Running = true
	h.Etcd.Linearizable = true
}
