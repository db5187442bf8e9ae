package plays

import (
	"fmt"
	"slices"

	"muster/cluster"
)

func judgeRevokeToken(r *roll, step Step) Decision {
	if pendingRevokeToken(r, step) == "" {
		return done("no token is out")
	}
	return r.mayCallAPI(step)
}

func pendingRevokeToken(r *roll, step Step) string {
	if slices.Contains(r.obs.Host(step.Host).K0s.Tokens, step.Return.Hostname) {
		return "the token is still valid, until it expires by itself"
	}
	return ""
}

// newcomer is the member on the returning host that the plan did not know.
func (r *roll) newcomer(step Step) *member {
	m := r.memberAt(step.Return.Host)
	if m == nil || m.ID == step.MemberID || slices.Contains(step.Before.IDs(), m.ID) {
		return nil
	}
	return m
}

// judgeRemoveNewcomer is the one removal by an ID that no plan holds. So it
// takes only a member on the returning host that has never voted.
func judgeRemoveNewcomer(r *roll, step Step) Decision {
	m := r.newcomer(step)
	if m == nil {
		return done("no member was added")
	}
	switch d := r.mayRemove(m); {
	case m.Started() && !m.Learner:
		return skip("%s has become a voter, and stays", m)
	case d.Ruling != Go:
		return d
	case r.memberAt(step.Host) == nil || r.memberAt(step.Host).health != cluster.Healthy:
		return refuse(RefusedUnseen, "remove it with remove-member", "refusing to remove %s: the voter that was to do it is not healthy", m).briefly()
	}
	return Decision{Ruling: Go, Member: m.ID}
}

func pendingRemoveNewcomer(r *roll, step Step) string {
	if !r.confirmed || r.newcomer(step) != nil {
		return fmt.Sprintf("the member on %s is not seen to be gone", step.Return.Host)
	}
	return ""
}

// judgeAbandonJoin leaves k0s running where quorum hangs on its vote.
func judgeAbandonJoin(r *roll, step Step) Decision {
	if !r.confirmed {
		return skip("there is no quorum, and only the vote of %s can bring it back; k0s is left running there", step.Host)
	}
	return judgeStop(r, step)
}
