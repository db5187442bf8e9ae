package etcd

import (
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionKillEtcd ends an etcd that is hung, so that it is started again.
const actionKillEtcd plan.Action = "kill-etcd"

// planKills plans a kill of each hung etcd if the play is restart, and reports whether it found one.
// The other members are then not restarted, since the quorum needs them.
func planKills(p *engine.Planner) bool {
	var hung []cluster.HostID
	for _, h := range p.DataHosts {
		if p.IsHung(h) && (p.Request.Member == 0 || p.Request.Member == view.OwnID(h)) {
			hung = append(hung, h.ID)
		}
	}
	if p.Request.Play != plan.Restart || p.Request.Program != nil || len(hung) == 0 {
		return false
	}
	for _, id := range hung {
		h := p.Host(id)
		p.Try(plan.Step{
			Action: actionKillEtcd, Host: id, MemberID: view.OwnID(h), Finding: codeHung, Reason: describeHung(h), Start: h.Vitals.Process.Start,
		})
	}
	if p.Request.Member == 0 && len(p.DataHosts) > len(hung) {
		p.LeaveToDo("Only what was hung is restarted. If the other controllers are to restart too, run restart again.")
	}
	return true
}

func (r Rolling) killRule() engine.Rule {
	return engine.Rule{
		Judge: judgeKill,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			kill := op.KillEtcd{Process: h.Vitals.Process.Start}
			// k0s and the kubelet start their etcd again by themselves. The unit of a plain etcd may not.
			if r.NoAPI {
				kill.Service = r.ServiceOp(h)
				kill.Service.NoBlock = true
			}
			return kill
		},
		Pending: pendingKill,
		Project: func(s *engine.State, step plan.Step) {
			h := s.Host(step.Host)
			h.Vitals.Process = cluster.EtcdProcess{}
			if helper := s.Helper(step.MemberID); helper != nil {
				ProjectVoting(h, step.MemberID, helper.Host)
			}
		},
		Effect: engine.Says("a new etcd runs on the same data"),
		Within: op.Startup,
		Needs:  func(_ plan.Step, needs *op.Needs) { needs.Paths = true },
		Impact: engine.Impact{Takes: 10 * time.Second, Guessed: true},
	}
}

func judgeKill(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch {
	case !s.HasData(h):
		return engine.Refuse(plan.RefusedUnseen, "refusing to kill etcd on %s: it is not seen to have a member's data", step.Host).
			Remedy(engine.SeeAudit).MayClear()
	case h.Vitals.Process.Start != step.Start && pendingKill(s, step) != "":
		return engine.Refuse(plan.RefusedNoCure, "refusing to go on: etcd on %s has ended since the plan was made, and %s",
			step.Host, pendingKill(s, step)).Remedy(engine.SeeAudit).MayClearAfterStart()
	case h.Vitals.Process.Start != step.Start:
		return engine.Done("etcd has been restarted since the plan was made")
	case !s.IsHung(h):
		return engine.Skip("etcd on %s is no longer hung", step.Host)
	case h.Vitals.Process.Forced:
		return engine.Refuse(plan.RefusedNextStart, "refusing to kill etcd on %s: it would start with force-new-cluster again", step.Host).
			Remedy("take that flag out, and restart the whole controller there")
	}
	return engine.FirstRefusal(quorumSurvivesWithout(s, h), NextStartWouldWork(s, h)).Refusing("kill etcd on %s", step.Host)
}

func pendingKill(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	switch {
	case !view.WasRead(h) || h.Vitals.Process.Start == "" || h.Vitals.Process.Start == step.Start:
		return "no new etcd runs there; a process that waits for its disk cannot be killed"
	case quorumCanForm(s) && !s.MemberOn(h).IsHealthy():
		return "its member is not healthy"
	}
	return ""
}
