package etcd

import (
	"fmt"
	"slices"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionUpdatePeerURL tells etcd the address at which a member already runs.
const ActionUpdatePeerURL plan.Action = "update-peer-url"

var updatePeerURLRule = engine.Rule{
	Judge: judgePeerURL,
	Op: func(s *engine.State, step plan.Step) op.Op {
		return op.UpdateMember{Etcd: op.EtcdOn(s.Host(step.Host)), ID: step.MemberID, PeerURL: step.PeerURL}
	},
	Pending: func(s *engine.State, step plan.Step) string {
		if m := s.Member(step.MemberID); !m.IsHealthy() || m.PeerURL() != step.PeerURL {
			return fmt.Sprintf("%s is not healthy at %s", step.MemberID, step.PeerURL)
		}
		return ""
	},
	Project: projectPeerURL,
	Effect:  engine.Says("etcd lists the member at its new peer URL, and it is healthy"),
	Within:  op.Startup,
	Impact:  engine.Impact{WayBack: "`etcdctl member update` sets the old peer URL again"},
}

func planUpdatePeerURL(p *engine.Planner) {
	for _, id := range p.Identity.IDs() {
		m := p.Member(id)
		if !p.HasData(m.Host) || movedTo(m) == "" || p.Request.Member != 0 && p.Request.Member != id {
			continue
		}
		step := plan.Step{
			Action: ActionUpdatePeerURL, Host: m.Host.ID, MemberID: id, Finding: codeAddressDrift, PeerURL: movedTo(m),
			Reason: fmt.Sprintf("etcd knows %s at %s, and it runs at %s", m, m.PeerURL(), movedTo(m)),
		}
		if helper := p.Helper(id); helper != nil {
			step.Host = helper.Host.ID
		}
		p.Try(step)
	}
}

func judgePeerURL(s *engine.State, step plan.Step) plan.Decision {
	m := s.Member(step.MemberID)
	taken := s.First(func(other *view.Member) bool { return other != m && slices.Contains(other.PeerURLs, step.PeerURL) })
	d := engine.Go()
	switch {
	case m != nil && m.PeerURL() == step.PeerURL:
		return engine.Done("etcd has that peer URL already")
	case m == nil || !s.MemberAt(step.Host).IsHealthy():
		d = engine.Refuse(plan.RefusedQuorum, "no healthy voter on %s lists it", step.Host).Remedy(engine.RestoreQuorum).MayClear()
	case !s.HasData(m.Host) || movedTo(m) != step.PeerURL:
		d = engine.Refuse(plan.RefusedFindingGone, "it is not seen to run at %s", step.PeerURL).Remedy(engine.Replan).MayClear()
	case taken != nil:
		d = engine.Refuse(plan.RefusedLiveMember, "%s has %s", taken, step.PeerURL).Remedy("remove that member first")
	}
	return d.Refusing("update the peer URL of %s", step.MemberID)
}

func projectPeerURL(s *engine.State, step plan.Step) {
	for _, h := range s.DataHosts {
		h.Etcd.Members = slices.Clone(h.Etcd.Members)
		h.K0s.MemberList = nil
		for i, m := range h.Etcd.Members {
			if m.ID == step.MemberID {
				h.Etcd.Members[i].PeerURLs = []string{step.PeerURL}
			}
		}
	}
}

// AddUpdatePeerURL adds the play update-peer-url, its action, and the check that it cures.
func AddUpdatePeerURL(part *engine.Part) {
	part.AddChecks(addressDriftCheck)
	part.AddPlay(plan.UpdatePeerURL, planUpdatePeerURL)
	part.AddRule(ActionUpdatePeerURL, updatePeerURLRule)
}
