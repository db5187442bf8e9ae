package plays

import (
	"slices"

	"muster/cluster"
)

// repairCR deletes first, because a duplicate with spec.leave forbids restarts.
func (p *planner) repairCR() {
	if p.quorumLost() {
		p.note("The cluster has no quorum: first run `%s`.", p.command(RestoreQuorum))
	}
	p.deleteStrays()
	p.restartForObjects()
	for _, m := range p.members {
		if code := p.objectVerdict(m); code == CorruptedRemoval || code == LeavePending {
			p.note("%s has %s, which repair-cr does not touch: see `muster explain %[2]s`.", m, code)
		}
	}
}

func (p *planner) deleteStrays() {
	for _, o := range p.objects() {
		code, helper := p.strayVerdict(o), p.helper(0)
		if code == "" || helper == nil {
			continue
		}
		reason := p.orphan(o).Message
		if code == CRDuplicate {
			reason = p.duplicate(o).Message
		}
		p.try(Step{
			Action: ActionDeleteObject, Host: helper.host.ID, MemberID: o.MemberID, Finding: code, Reason: reason,
			Resource: cluster.Resource{Kind: cluster.KindEtcdMember, Name: o.Name},
		})
	}
}

// restartForObjects takes the leader last, so that there is one election at most.
func (p *planner) restartForObjects() {
	order := p.identity.IDs()
	if i := slices.Index(order, p.leader); i >= 0 {
		order = append(slices.Delete(order, i, i+1), p.leader)
	}
	for _, id := range order {
		m := p.member(id)
		code := p.objectVerdict(m)
		if !slices.Contains(curedByRestart, code) {
			continue
		}
		if d := p.mayRestart(m, p.request.AllowOutage); d.Ruling != Go {
			p.refuse(d)
			continue
		}
		step := Step{
			Action: ActionRestart, Host: m.host.ID, MemberID: id, Finding: code, Reason: p.describeObject(code, m),
			Start: m.host.Service.Start, Outage: !p.tally().Stopped(m.health).HasQuorum(),
		}
		if p.try(step) && step.Outage {
			p.note("The cluster has no quorum, and no Kubernetes API, while %s restarts.", m)
		}
	}
}
