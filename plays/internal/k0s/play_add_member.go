package k0s

import (
	"path"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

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
		p.AllOrNothing(func() { joinHost(p, p.Host(h.ID), 0) })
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
		p.AllOrNothing(func() { joinHost(p, p.Host(h.ID), id) })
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
		case s.IsForeign(h) && m == nil || hasOtherControlPlane(h) && view.WasRead(h):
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

// modelFor picks the healthy peer whose k0s the host is to be given: one of its own architecture, if there is any.
func modelFor(s *engine.State, h *cluster.Host, leaving cluster.MemberID) *view.Member {
	helper := s.Helper(leaving)
	fits := func(m *view.Member) bool {
		return m.IsHealthy() && m.ID != leaving && h.Setup != nil && m.Host.Setup != nil && m.Host.Setup.Arch == h.Setup.Arch
	}
	if other := s.First(fits); !fits(helper) && other != nil {
		return other
	}
	return helper
}

// install plans what the host lacks of k0s.
func (r joinPlan) install() bool {
	in := installOf(r.State, r.base)
	if in.needsBinary() && !r.Try(r.onHost(ActionCopyBinary, "bring it k0s "+in.peer.K0s.DiskVersion+", which its peers run")) {
		return false
	}
	if in = installOf(r.State, r.base); !in.needsService() {
		return true
	}
	step := r.onHost(ActionInstallService, "install k0s as "+view.NameOf(in.peer)+" has it, with this host's own addresses")
	step.Path = "k0scontroller"
	// A peer that this plan installs from an archive has no configuration to compare with yet. Its own step shows that.
	if !slices.ContainsFunc(r.Plan.Steps, func(s plan.Step) bool { return s.Action == ActionInstallService && inRebuild(s) }) {
		step.Diff = in.diff()
	}
	for _, file := range in.peer.Setup.Additions {
		r.Note("WARNING: the service on %s has %s, which muster does not copy. Put it on %s first, if it is needed there.",
			in.peer.ID, file, in.host.ID)
	}
	if in.peer.K0s.Workloads {
		r.Note("%s becomes a worker too. muster copies neither containerd's drop-ins nor image bundles.", in.host.ID)
	}
	if slices.ContainsFunc(in.peer.Setup.Settings, func(s cluster.Setting) bool { return path.Ext(s.Path) == ".unicastSourceIP" }) {
		r.LeaveToDo("Add %s to unicastPeers on the other controllers, and restart them.", in.host.ID)
	}
	return r.Try(step)
}

// noteNewSize comes after the join of add-member or replace-member.
func (r joinPlan) noteNewSize() {
	if voters := r.Tally().Voters; voters%2 == 0 {
		r.Note("%d voters can take no more failures than %d. Add another controller.", voters, voters-1)
	}
	r.LeaveToDo("Put %s into the load balancer, if the controllers have one, and into k0sctl.yaml.", r.was.ID)
}
