package etcd

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const MemberUnstarted plan.Code = "member-unstarted"

func init() {
	part.AddChecks(engine.Check{
		Code:     MemberUnstarted,
		Severity: plan.Critical,
		Rank:     80,
		Summary:  "a voter was added and never started",
		Meaning:  "A join failed halfway. The nameless voter raises the quorum, never votes, and blocks further joins.",
		Cure:     "Remove the member by its ID.",
		Play:     plan.RemoveMember,
		Find:     func(r *engine.Report) { reportPresence(r, MemberUnstarted) },
	})
}
