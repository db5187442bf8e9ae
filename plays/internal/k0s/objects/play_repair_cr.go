package objects

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

func init() { Part.AddPlay(plan.RepairCR, planRepairCR) }

// planRepairCR deletes first, because a duplicate with spec.leave forbids restarts.
func planRepairCR(p *engine.Planner) {
	if p.QuorumLost() {
		p.Note("The cluster has no quorum: first run `%s`.", p.Command(plan.Request{Play: plan.RestoreQuorum}))
	}
	DeleteStray(p)
	RestartControllers(p)
	for _, m := range p.Members {
		if code, _ := LeaveFault(p.State, m); code != "" {
			p.Note("%s has %s, which repair-cr does not touch: see `muster explain %[2]s`.", m, code)
		}
	}
}

// DeleteStray plans the deletion of every orphaned and duplicate object.
func DeleteStray(p *engine.Planner) {
	for _, o := range p.Objects() {
		code, reason := strayFault(p.State, o)
		if code == "" || p.Helper(0) == nil {
			continue
		}
		p.Try(plan.Step{
			Action: etcd.ActionDeleteObject, Host: p.Helper(0).Host.ID, MemberID: o.MemberID, Finding: code, Reason: reason,
			Resource: cluster.Resource{Kind: cluster.KindEtcdMember, Name: o.Name},
		})
	}
}

// curedByRestart are the findings that k0s mends when it starts.
var curedByRestart = []plan.Code{codeCRStatusNeverWritten, codeCRStatusStale, codeCRMissing, codeCRIDMismatch}

// RestartControllers takes the leader last, so that there is one election at most.
func RestartControllers(p *engine.Planner) {
	for _, id := range etcd.LeaderLast(p.State) {
		m := p.Member(id)
		code, reason := Fault(p.State, m)
		if !slices.Contains(curedByRestart, code) || !p.Permits(mayRestart(p.State, m, p.Request.AllowOutage)) {
			continue
		}
		step := plan.Step{
			Action: plan.ActionRestart, Host: m.Host.ID, MemberID: id, Finding: code, Reason: reason,
			Start: m.Host.Service.Start, Outage: etcd.StopCostsQuorum(p.State, m),
		}
		if p.Try(step) && step.Outage {
			p.Note("The cluster has no quorum, and no Kubernetes API, while %s restarts.", m)
		}
	}
}
