package plays

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

// Candidates lists the members that a hex ID, a name or a peer address
// designates. An ID that has left etcd but is still in an object is a
// candidate too, so that a removal's clean-up can be finished.
func Candidates(obs *cluster.Observation, designation string) []cluster.Member {
	r := callRoll(obs)
	id, _ := cluster.ParseMemberID(designation)
	var found []cluster.Member
	members := r.members
	for i := 0; r.contested && i < len(r.groups); i++ {
		for _, m := range r.groups[i].witness.Etcd.Members {
			members = append(members, &member{Member: m})
		}
	}
	for _, m := range members {
		named := m.ID == id || m.Started() && strings.EqualFold(m.Name, designation) || m.at(designation) || slices.Contains(m.PeerURLs, designation)
		if named && !slices.ContainsFunc(found, func(other cluster.Member) bool { return other.ID == m.ID }) {
			found = append(found, m.Member)
		}
	}
	if len(found) == 0 && id != 0 && slices.ContainsFunc(r.objects(), func(o cluster.Object) bool { return o.MemberID == id }) {
		return []cluster.Member{{ID: id}}
	}
	return found
}

func (p *planner) remove() {
	id, learnerOnly := p.request.Member, p.request.Play == RemoveLearner
	m := p.member(id)
	switch {
	case id == 0 && learnerOnly:
		p.removeStuckLearners()
	case id == 0:
		p.refuse(refuse(RefusedWrongPlay, "name it with --member", "remove-member has no default target"))
	case m == nil && !p.confirmed:
		p.refuse(refuse(RefusedUnseen, "run `muster audit` to see why", "refusing to remove %s: no quorum says whether it is a member", id))
	case m == nil:
		p.note("%s is not a member.", id)
		p.retire(p.departed(id), "")
	case learnerOnly && !m.Learner:
		p.refuse(refuse(RefusedWrongPlay, "use remove-member if it should go", "refusing to remove %s as a learner: it is a voter", m))
	default:
		p.removeMember(m)
	}
}

func (p *planner) removeStuckLearners() {
	for _, m := range p.members {
		switch code, _ := p.presence(m); {
		case !m.Learner:
		case code != LearnerStuck:
			p.note("The learner %s is not seen to be stuck, and is left alone.", m)
		case p.obs.SettledSeconds < p.request.SettleSeconds:
			p.refuse(refuse(RefusedNeedsConsent, "name it with --member, or watch it for longer with --settle",
				"refusing to remove %s unnamed: it was watched for %d s, not %d s", m, p.obs.SettledSeconds, p.request.SettleSeconds))
		default:
			p.removeMember(p.member(m.ID))
		}
	}
}

func (p *planner) removeMember(m *member) {
	if p.distribution() == cluster.Kubeadm {
		p.atomically(func() { p.removeFromKubeadm(p.member(m.ID)) })
		return
	}
	// The host and the objects are read before the removal unties them from m.
	leftovers := p.leftoversOf(m)
	if removal, ok := p.takeOut(m, Step{}); ok {
		p.retire(leftovers, removal.Finding)
		p.noteMargin(m)
	}
}

func (p *planner) noteMargin(removed *member) {
	if t := p.tally(); !removed.Learner && t.Margin() == 0 {
		p.note("Afterwards %d of %s healthy: the next failure costs quorum.", t.Healthy, count(t.Voters, "voter"))
	}
}

// takeOut plans a removal on any distribution, up to the change of membership
// itself. That must commit while the target still votes: with two voters,
// stopping it first ends the cluster. The extra steps follow the snapshot.
func (p *planner) takeOut(m *member, base Step, extras ...Step) (removal Step, ok bool) {
	if d := p.mayRemove(m); d.Ruling != Go {
		p.refuse(d)
		return Step{}, false
	}
	helper := p.helper(m.ID)
	base.Host, base.MemberID = helper.host.ID, m.ID
	grounds, reason := p.groundsToRemove(m)
	base.Finding, base.Reason = cmp.Or(grounds, base.Finding), reason
	if m.Learner || !m.Started() {
		base.Progress = p.progress(m)
	}

	snapshot := base
	snapshot.Action, snapshot.Reason = ActionSnapshot, "keep a verified snapshot on a survivor, readable by root alone"
	snapshot.Path = snapshotPath(m.ID)
	for _, step := range append([]Step{snapshot}, extras...) {
		step.Host, step.MemberID, step.Finding, step.Replacement = cmp.Or(step.Host, base.Host), m.ID, base.Finding, base.Replacement
		if !p.try(step) {
			return Step{}, false
		}
	}
	if m.health == cluster.Healthy {
		move := base
		move.Action, move.Host, move.Helper = ActionMoveLeader, m.host.ID, helper.host.ID
		move.Reason = fmt.Sprintf("if %s leads by then, hand over to %s and spare the cluster an election", m.Name, helper.Name)
		p.add(move)
	}
	if m.health == cluster.HealthUnknown && !m.Learner {
		p.note("muster cannot see whether %s is alive, and does not count on it.", m)
	}

	removal = base
	removal.Action, removal.PeerAddress = ActionRemoveMember, p.leaveAddress(m)
	return removal, p.try(removal)
}

func (p *planner) groundsToRemove(m *member) (Code, string) {
	if code := p.objectVerdict(m); code == CorruptedRemoval || code == LeavePending {
		return code, fmt.Sprintf("remove %s: %s", m, p.describeObject(code, m))
	}
	if code, message := p.presence(m); code != "" {
		return code, fmt.Sprintf("remove %s: %s", m, message)
	}
	return "", fmt.Sprintf("remove %s, as asked", m)
}
