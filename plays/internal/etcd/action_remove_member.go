package etcd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func (r Removal) removeMemberRule() engine.Rule {
	return engine.Rule{
		Judge:   r.judgeRemoval,
		Op:      r.remove,
		Pending: pendingRemoval,
		Project: ProjectRemoval,
		Effect: func(s *engine.State, step plan.Step) string {
			return fmt.Sprintf("%s has left: %d members before, %d after", step.MemberID, len(s.Members), len(s.Members)-1)
		},
		Impact: engine.Impact{
			Final: true,
			WayBack: "the member's ID is gone for good, so its host must join as a new member. " +
				"If the cluster is harmed, restore it from the snapshot",
		},
	}
}

func (r Removal) judgeRemoval(s *engine.State, step plan.Step) plan.Decision {
	d := r.Ahead(s, step, s.MemberAt(step.Host))
	if d.Goes() && step.PeerAddress != "" && step.PeerAddress != r.address(s, s.Member(step.MemberID)) {
		return engine.Refuse(plan.RefusedDrift, "refusing to remove %s: the address %s does not name this member alone",
			step.MemberID, step.PeerAddress).Remedy(engine.Replan)
	}
	return d
}

func (r Removal) address(s *engine.State, m *view.Member) string {
	if r.Address == nil {
		return ""
	}
	return r.Address(s, m)
}

func (r Removal) remove(s *engine.State, step plan.Step) op.Op {
	h := s.Host(step.Host)
	if step.PeerAddress != "" {
		return r.Leave(h, step.PeerAddress)
	}
	return op.RemoveMember{Etcd: op.EtcdOn(h), ID: step.MemberID}
}

// pendingRemoval needs a healthy majority of the remaining members to confirm the removal. No remaining member may give a
// different linearizable list. One that did would be among the foreign hosts.
func pendingRemoval(s *engine.State, step plan.Step) string {
	switch t := s.Tally(); {
	case !s.Confirmed:
		return "no survivor gives a linearizable member list"
	case s.Member(step.MemberID) != nil:
		return fmt.Sprintf("%s is still a member", step.MemberID)
	case !t.HasQuorum():
		return fmt.Sprintf("only %d of %s confirm the removal", t.Healthy, view.Count(t.Voters, "survivor"))
	}
	for _, h := range s.ForeignHosts {
		// A wiped controller that has created its own cluster answers under a member's ID too, but lists only itself.
		survivor := s.Member(h.Etcd.Status.MemberID) != nil && len(h.Etcd.Members) > 1
		switch {
		case !s.SharesCA(h):
		case survivor:
			return fmt.Sprintf("%s lists other members than its peers do", h.ID)
		case h.Etcd.StoredID == step.MemberID && view.ClusterIDOf(h) == s.Identity.ClusterID:
			return "the removal is not yet in the survivors' database"
		}
	}
	return ""
}

// ProjectRemoval takes the step's member out of the observation.
func ProjectRemoval(s *engine.State, step plan.Step) {
	// Only one member was asked for the removed IDs, and that member may be the one that is removed now.
	removed := map[cluster.MemberID]bool{}
	for _, h := range s.DataHosts {
		maps.Copy(removed, h.Etcd.Removed)
	}
	removed[step.MemberID] = true
	leaves := func(m cluster.Member) bool { return m.ID == step.MemberID }
	for _, h := range s.DataHosts {
		h.K0s.MemberList = nil
		h.Etcd.Removed = removed
		h.Etcd.Members = slices.DeleteFunc(slices.Clone(h.Etcd.Members), leaves)
	}
	if s.APIAnswered() && step.Host != "" {
		// The API counts as answering only if a member's host has listed the objects.
		// That host may be the one that is removed, and the plan's later steps still need the API.
		s.Obs.Objects.From = step.Host
	}
	if m := s.Member(step.MemberID); s.HasData(m.Host) {
		projectExit(m.Host)
		m.Host.Etcd.StoredID = cmp.Or(m.Host.Etcd.StoredID, m.ID)
	}
}
