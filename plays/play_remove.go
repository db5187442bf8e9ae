package plays

import (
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
	for _, m := range r.members {
		if m.ID == id || m.Started() && strings.EqualFold(m.Name, designation) ||
			m.at(designation) || slices.Contains(m.PeerURLs, designation) {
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
		p.cleanUpAfter(p.departed(id), "")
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

// removeMember removes first and stops second. The change must commit while
// the target still votes: with two voters, the other order ends the cluster.
func (p *planner) removeMember(m *member) {
	if d := p.mayRemove(m); d.Ruling != Go {
		p.refuse(d)
		return
	}
	helper := p.helper(m.ID)
	base := Step{Host: helper.host.ID, MemberID: m.ID}
	base.Finding, base.Reason = p.groundsToRemove(m)
	if m.Learner || !m.Started() {
		base.Progress = p.progress(m)
	}

	snapshot := base
	snapshot.Action, snapshot.Reason = ActionSnapshot, "keep a verified snapshot on a survivor, readable by root alone"
	snapshot.Path = snapshotPath(m.ID)
	if !p.try(snapshot) {
		return
	}
	if m.health == cluster.Healthy {
		move := base
		move.Action, move.Host, move.Successor = ActionMoveLeader, m.host.ID, helper.ID
		move.Reason = fmt.Sprintf("if %s leads by then, hand over to %s and spare the cluster an election", m.Name, helper.Name)
		p.add(move)
	}
	if m.health == cluster.HealthUnknown && !m.Learner {
		p.note("muster cannot see whether %s is alive, and does not count on it.", m)
	}

	// The host and the objects are read before the removal unties them from m.
	leftovers := p.leftoversOf(m)
	removal := base
	removal.Action, removal.PeerAddress = ActionRemoveMember, p.leaveAddress(m)
	if !p.try(removal) {
		return
	}
	p.cleanUpAfter(leftovers, base.Finding)
	if t := p.tally(); !m.Learner && t.Margin() == 0 {
		p.note("Afterwards %d of %s healthy: the next failure costs quorum.", t.Healthy, count(t.Voters, "voter"))
	}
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
