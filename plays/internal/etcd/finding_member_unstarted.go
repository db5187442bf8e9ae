package etcd

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// MemberUnstarted is a finding's code.
const MemberUnstarted spec.Code = "member-unstarted"

func init() {
	addCheck(engine.Check{
		Code:     MemberUnstarted,
		Severity: spec.Critical,
		Rank:     80,
		Summary:  "a voter was added and never started",
		Meaning:  "A join failed halfway. The nameless voter raises the quorum, never votes, and blocks further joins.",
		Cure:     "Remove the member by its ID.",
		Play:     spec.RemoveMember,
		Find:     func(r *engine.Report) { reportPresence(r, MemberUnstarted) },
	})
}
