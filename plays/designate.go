package plays

import (
	"slices"

	"muster/cluster"
	"muster/plays/internal/view"
)

// Candidates lists the members that a hex ID, a name or a peer address
// designates. An ID that has left etcd but is still in an object is a
// candidate too, so that a removal's clean-up can be finished.
func Candidates(obs *cluster.Observation, designation string) []cluster.Member {
	v := view.New(obs)
	id, _ := cluster.ParseMemberID(designation)
	var found []cluster.Member
	for _, m := range membersOfAnySide(v) {
		if m.IsCalled(designation) && !slices.ContainsFunc(found, func(other cluster.Member) bool { return other.ID == m.ID }) {
			found = append(found, m.Member)
		}
	}
	inObject := slices.ContainsFunc(v.Objects(), func(o cluster.Object) bool { return o.MemberID == id })
	if len(found) == 0 && id != 0 && inObject {
		return []cluster.Member{{ID: id}}
	}
	return found
}

// membersOfAnySide lists the members of every group if the hosts hold several clusters. The planner can then say why it
// refuses, instead of not finding the member.
func membersOfAnySide(v *view.View) (members []*view.Member) {
	if !v.Contested {
		return v.Members
	}
	for _, g := range v.Groups {
		for _, m := range g.Reference.Etcd.Members {
			members = append(members, view.NewMember(m))
		}
	}
	return members
}

// HostsCalled lists the controllers that a host's ID, address or name designates.
func HostsCalled(obs *cluster.Observation, designation string) []cluster.HostID {
	v := view.New(obs)
	var found []cluster.HostID
	for _, h := range obs.Hosts {
		if id := v.FirstEntry(h.ID); view.IsCalled(&h, designation) && !h.Worker && !slices.Contains(found, id) {
			found = append(found, id)
		}
	}
	return found
}
