package etcd

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// HostsToRejoin lists the hosts that the request names, by finding, by host or by member.
// formerHost returns the host of a member that has left, or nil.
func HostsToRejoin(p *engine.Planner, formerHost func(cluster.MemberID) *cluster.Host) []cluster.HostID {
	request := p.Request
	switch m := p.Member(request.Member); {
	case request.Finding != "":
		return hostsWithFinding(p)
	case p.Host(request.Host) != nil:
		return []cluster.HostID{request.Host}
	case m != nil && m.Host != nil:
		return []cluster.HostID{m.Host.ID}
	case m != nil || !p.Confirmed:
		p.Refuse(engine.Refuse(plan.RefusedUnseen, "refusing to rejoin %s: its host is not known", request.Member).Remedy(engine.SeeAudit))
		return nil
	}
	if h := formerHost(request.Member); h != nil {
		return []cluster.HostID{h.ID}
	}
	p.Note("%s is not a member.", request.Member)
	return nil
}

func hostsWithFinding(p *engine.Planner) (hosts []cluster.HostID) {
	for _, f := range p.Findings() {
		switch {
		case f.Code != p.Request.Finding:
		case f.Host == "":
			p.Refuse(engine.Refuse(plan.RefusedUnseen, "refusing to rejoin %s: its host is not known", f.Subject).
				Remedy("add its host to the inventory"))
		default:
			hosts = append(hosts, f.Host)
		}
	}
	return hosts
}

// PreferRejoin offers rejoin in place of a removal, if the member's host was read.
// A host that is listed and answers is probably meant to stay.
func PreferRejoin(s *engine.State, f *engine.Found) {
	removes := f.Request.Play == plan.RemoveMember || f.Request.Play == plan.RemoveLearner
	if m := s.Member(f.Request.Member); removes && m != nil && view.WasRead(m.Host) {
		f.Milder = plan.Request{Play: plan.Rejoin, Member: f.Request.Member}
		f.MilderRemedy = "Have its host rejoin, which replaces the member by a sound one. If the host is to go for good, run"
	}
}
