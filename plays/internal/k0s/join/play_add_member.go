package join

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

func init() {
	Part.AddPlay(plan.AddMember, planAddMember)
	Part.AddPlay(plan.ReplaceMember, planReplaceMember)
	Part.AddChecks(etcd.UnfinishedCheck(finishJoin))
}

// finishJoin returns the request that finishes a join which was cut off.
// It allows the outage of a join from one voter to two, since the earlier plan must have allowed that too.
func finishJoin(s *engine.State, h *cluster.Host) plan.Request {
	joinsAsVoter := !controller.VersionOf(s.Helper(0).Host.K0s.DiskVersion).JoinsAsLearner()
	return plan.Request{Play: plan.AddMember, Host: h.ID, AllowOutage: s.Tally().Voters == 1 && joinsAsVoter}
}

// addHost has a host join that is new to the cluster, in place of the member that it replaces, if any.
func addHost(p *engine.Planner, id cluster.HostID, replaces cluster.MemberID) {
	p.AllOrNothing(func() {
		j := newJoinPlan(p, id, plan.Join{New: true, Replaces: replaces})
		if p.Obs.MKE4 {
			j.replaceOnMKE()
			return
		}
		p.InOrder(
			j.checkGuards,
			j.checkJoin, j.checkPods, j.copyBinary, j.installService, j.addTokenFile, j.drain,
			j.stopImpostor, j.removeMember, j.stopReplacedHost, j.stop, j.deleteRemains,
			j.setAside, j.setHostname, j.join, j.deleteOldNode, j.uncordon,
			j.noteSideEffects, j.noteNewSize,
		)
	})
}

// NewCluster has a host join the cluster that the same plan has rebuilt. The new cluster has no old member of that host to clean up after.
func NewCluster(p *engine.Planner, id cluster.HostID) {
	p.AllOrNothing(func() {
		// The cluster has one voter, and must grow whatever the first join costs.
		j := newJoinPlan(p, id, plan.Join{New: true, Recovering: true, Outage: true})
		p.InOrder(
			j.checkGuards,
			j.checkJoin, j.copyBinary, j.installService, j.addTokenFile,
			j.removeMember, j.stop,
			j.setAside, j.setHostname, j.join,
			j.noteSideEffects,
		)
	})
}

// planAddMember never removes a member.
func planAddMember(p *engine.Planner) {
	h := p.Host(p.Request.Host)
	switch m := p.MemberOn(h); {
	case h == nil:
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "add-member has no default host").Remedy("name it with --host"))
	case m.IsHealthy():
		p.Note("%s is a member already.", view.NameOf(h))
	case m != nil:
		replace := p.Command(plan.Request{Play: plan.ReplaceMember, Member: m.ID, Host: h.ID})
		p.Refuse(engine.Refuse(plan.RefusedLiveMember, "refusing to add %s: etcd still lists %s there", h.ID, m).
			Remedy("if that member is gone for good, run `%s`", replace))
	default:
		addHost(p, h.ID, 0)
	}
}

func planReplaceMember(p *engine.Planner) {
	id := p.Request.Member
	h, d := successorOf(p.State, id, p.Request.Host)
	switch m := p.MemberOn(h); {
	case !p.Permits(d):
	case m != nil && m.ID != id:
		p.Refuse(engine.Refuse(plan.RefusedLiveMember, "refusing to replace %s: %s has the member %s", id, h.ID, m).
			Remedy("name a host without a member with --host"))
	default:
		addHost(p, h.ID, id)
	}
}

// successorOf returns the named host, or else the only one that can be meant.
//
//	The member's own host answers, without its data.   It can be meant: it was rebuilt.
//	That host has another key.                         The same, and it is then refused for that.
//	That host is out of reach, or has the data.        It cannot.
//	Another host has no member.                        It can, even out of reach, unless it may be the dead one.
func successorOf(s *engine.State, id cluster.MemberID, named cluster.HostID) (*cluster.Host, plan.Decision) {
	old := s.Member(id)
	switch {
	case !s.Confirmed:
		return nil, engine.Refuse(plan.RefusedQuorum, "refusing to replace %s: no member is seen to have quorum", id).
			Remedy(engine.SeeAudit)
	case s.Host(named) != nil:
		return s.Host(named), engine.Go()
	case old != nil && !isDead(old).Goes():
		return nil, isDead(old).Refusing("add a host")
	}
	candidates := slices.DeleteFunc(s.Controllers(), func(h *cluster.Host) bool {
		switch m := s.MemberOn(h); {
		case s.IsForeign(h) && m == nil || etcd.HasOtherControlPlane(s, h) && view.WasRead(h):
			return true
		case m == nil:
			return !view.WasRead(h) && old != nil && old.Host == nil
		case view.WasRead(h):
			return m != old || s.HasData(h)
		default:
			return m != old || h.Failure.Cause != cluster.CauseHostKeyChanged
		}
	})
	switch len(candidates) {
	case 0:
		return nil, engine.Refuse(plan.RefusedUnseen, "refusing to replace %s: no listed host is free to take its place", id).
			Remedy("add the new host to the inventory")
	case 1:
		return candidates[0], engine.Go()
	}
	return nil, engine.Refuse(plan.RefusedUnseen, "refusing to replace %s: any of %s could take its place", id, view.HostList(candidates)).
		Remedy("name one with --host")
}
