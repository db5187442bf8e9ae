package plays

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"

	"muster/cluster"
)

// mayRemove holds the promise that a removal never costs quorum. The change
// commits under the old quorum and lives under the new one, so the healthy
// voters must be a majority of both. No flag overrides this.
func (r *roll) mayRemove(m *member) Decision {
	before := r.tally()
	after := before
	if !m.Learner {
		after = before.Removed(m.health)
	}
	switch {
	case after.Voters == 0:
		return refuse(RefusedLastMember, "join another controller first", "refusing to remove %s: it is the only voter", m)
	case !before.HasQuorum():
		return refuse(RefusedQuorum, r.mend(0), "refusing to remove %s: %d of %s healthy, %d needed to commit the change",
			m, before.Healthy, count(before.Voters, "voter"), before.Quorum()).briefly()
	case !after.HasQuorum():
		return refuse(RefusedQuorum, r.mend(m.ID), "refusing to remove %s: %s would remain, %d healthy, %d needed",
			m, count(after.Voters, "voter"), after.Healthy, after.Quorum()).briefly()
	case r.disputedList() != "":
		return refuse(RefusedUnseen, "try again once the membership has settled", "refusing to remove %s: %s", m, r.disputedList()).briefly()
	case r.contestedWithout(m):
		return refuse(RefusedSplit, "leave the hosts that do not belong out of the inventory",
			"refusing to remove %s: afterwards nothing would show which hosts are the real cluster", m)
	}
	return proceed()
}

// contestedWithout reports whether the removal would leave the cluster with no
// better claim than another, so that muster could neither confirm it nor go on.
func (r *roll) contestedWithout(m *member) bool {
	if len(r.outsiders) == 0 && len(r.members) > 2 {
		return false
	}
	after := callRoll(detach(r.obs))
	projectRemoval(after, Step{MemberID: m.ID})
	after = callRoll(after.obs)
	return after.contested || after.identity.ClusterID != r.identity.ClusterID || after.identity.CA != r.identity.CA
}

// judgeRemovalAhead guards every step that leads up to a removal, so that none
// is taken for a removal that will be refused.
func (r *roll) judgeRemovalAhead(step Step, helper *member) Decision {
	m := r.member(step.MemberID)
	switch {
	case m == nil && r.confirmed:
		return done(fmt.Sprintf("%s has left already", step.MemberID))
	case m == nil:
		d := refuse(RefusedQuorum, "restore quorum first", "refusing to remove %s: no etcd lists it", step.MemberID).briefly()
		// A run may resume while OpenShift's operator restarts one of the two voters that are left.
		if step.Replacement != nil {
			d.Patience = Starting
		}
		return d
	}
	if d := r.mayRemove(m); d.Ruling != Go {
		return d
	}
	if d := r.noUpgradeUnderWay(); d.Ruling != Go {
		return d.prefixed("refusing to remove %s", m)
	}
	if helper == nil || helper == m || helper.health != cluster.Healthy {
		return refuse(RefusedUnseen, "bring that voter back, or make a new plan",
			"refusing to remove %s: the voter that was to do it is not healthy", m).briefly()
	}
	if step.Replacement != nil {
		return r.mayReplace(m, step.Replacement)
	}
	if !r.stillDue(step, m) {
		return refuse(RefusedFindingGone, "audit again, and make a new plan if it should still go",
			"refusing to remove %s: it was planned for %s, which no longer holds", m, step.Finding).briefly()
	}
	switch {
	case step.Return == nil:
		return proceed()
	case m.host == nil || m.host.ID != step.Return.Host:
		return refuse(RefusedDrift, "make a new plan", "refusing to remove %s: it is not seen to live on %s", m, step.Return.Host).briefly()
	}
	return r.mayRejoin(step)
}

// stillDue reports whether the finding behind a removal still holds.
func (r *roll) stillDue(step Step, m *member) bool {
	switch step.Finding {
	case "":
		return true
	case LearnerStuck, MemberUnstarted:
		// The plan is the earlier look.
		since := *r
		since.obs = new(*r.obs)
		since.obs.Earlier = []cluster.Progress{step.Progress}
		code, _ := since.presence(m)
		return code == step.Finding
	case HostnameMixedCase:
		return mixedCase(m.Name) || m.host != nil && mixedCase(nextName(m.host))
	case CorruptedRemoval, LeavePending:
		return slices.Contains([]Code{CorruptedRemoval, step.Finding}, r.objectVerdict(m))
	default:
		code, _ := r.presence(m)
		return code == step.Finding
	}
}

func (r *roll) memberAt(host cluster.HostID) *member { return r.memberOn(r.obs.Host(host)) }

// snapshotPath is outside the data directory, which `k0s reset` wipes.
func snapshotPath(id cluster.MemberID) string {
	return fmt.Sprintf("/var/lib/muster/snapshots/before-removing-%s.db", id)
}

func judgeSnapshot(r *roll, step Step) Decision {
	if step.Path != snapshotPath(step.MemberID) {
		return refuse(RefusedWrongPlay, "make a new plan", "refusing to write a snapshot to %q", step.Path)
	}
	if h := r.obs.Host(step.Host); r.holds(h) && h.Distribution != cluster.K0s && h.Etcd.Access != cluster.AccessCurl {
		return refuse(RefusedSnapshot, "install curl there", "refusing to go on without a snapshot: %s has no curl to take one with", h.ID)
	}
	return r.judgeRemovalAhead(step, r.memberAt(step.Host))
}

func judgeMoveLeader(r *roll, step Step) Decision {
	d := r.judgeRemovalAhead(step, r.memberAt(step.Helper))
	switch m := r.member(step.MemberID); {
	case d.Ruling != Go:
		return d
	case r.leader != m.ID:
		return skip("%s does not lead", m)
	case m.health != cluster.Healthy || m.host.ID != step.Host:
		return skip("%s leads but is out of reach; its removal will cost an election", m)
	}
	return d
}

func pendingMoveLeader(r *roll, step Step) string {
	if !r.confirmed || r.leader == 0 || r.leader == step.MemberID {
		return fmt.Sprintf("no other member than %s leads yet", step.MemberID)
	}
	return ""
}

func judgeRemoval(r *roll, step Step) Decision {
	d := r.judgeRemovalAhead(step, r.memberAt(step.Host))
	if d.Ruling == Go && step.PeerAddress != "" && step.PeerAddress != r.leaveAddress(r.member(step.MemberID)) {
		return refuse(RefusedDrift, "make a new plan",
			"refusing to remove %s: the address %s does not name this member alone", step.MemberID, step.PeerAddress)
	}
	return d
}

// leaveAddress returns the address by which `k0s etcd leave` finds m and no
// other member, or "" if there is none. That command builds a URL with a fixed
// scheme and port and compares it as a string; old releases get IPv6 wrong.
func (r *roll) leaveAddress(m *member) string {
	address := m.PeerAddress()
	peerURL := "https://" + net.JoinHostPort(address, "2380")
	plain := validName(address) && peerURL == m.PeerURL()
	shared := r.first(func(other *member) bool { return other.ID != m.ID && slices.Contains(other.PeerURLs, peerURL) }) != nil
	if !plain || shared || r.distribution() != cluster.K0s {
		return ""
	}
	return address
}

// pendingRemoval wants the word of a healthy majority of the survivors, and of
// every survivor that gives a linearizable list: one that disagreed would be
// among the outsiders. Confirm then compares the sets of IDs.
func pendingRemoval(r *roll, step Step) string {
	switch t := r.tally(); {
	case !r.confirmed:
		return "no survivor gives a linearizable member list"
	case r.member(step.MemberID) != nil:
		return fmt.Sprintf("%s is still a member", step.MemberID)
	case !t.HasQuorum():
		return fmt.Sprintf("only %d of %s confirm the removal", t.Healthy, count(t.Voters, "survivor"))
	}
	for _, h := range r.outsiders {
		switch {
		case !r.sharesCA(h):
		case len(h.Etcd.Members) > 1 && r.member(h.Etcd.Status.MemberID) != nil:
			return fmt.Sprintf("%s lists other members than its peers do", h.ID)
		case h.Etcd.StoredID == step.MemberID && clusterIDOf(h) == r.identity.ClusterID:
			return "the removal is not yet in the survivors' database"
		}
	}
	return ""
}

func projectRemoval(r *roll, step Step) {
	// Only one member was asked whom it has removed, and that may be the one to go.
	removed := map[cluster.MemberID]bool{}
	for _, h := range r.holders {
		maps.Copy(removed, h.Etcd.Removed)
	}
	removed[step.MemberID] = true
	for _, h := range r.holders {
		h.K0s.MemberList = nil
		h.Etcd.Removed = removed
		h.Etcd.Members = slices.DeleteFunc(slices.Clone(h.Etcd.Members), func(m cluster.Member) bool { return m.ID == step.MemberID })
	}
	if m := r.member(step.MemberID); r.holds(m.host) {
		silence(m.host)
		m.host.Etcd.StoredID = cmp.Or(m.host.Etcd.StoredID, m.ID)
	}
}

// silence makes a host look as it does once its etcd has exited.
func silence(h *cluster.Host) {
	e := &h.Etcd
	e.StoredID, e.StoredClusterID = ownID(h), clusterIDOf(h)
	e.Running, e.Linearizable = false, false
	e.Status, e.Members, e.Origin = cluster.Status{}, nil, ""
}
