package join

import (
	"cmp"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/view"
)

// A joinPlan is the plan for one host's join, while it is being made. Each play lists the phases that it needs.
type joinPlan struct {
	*engine.Planner
	// was is the host as it is before the first step.
	was cluster.Host
	// base is what all the steps have in common.
	base plan.Step
	// drains is false where a drain would never finish, since the kubelet still talks to a cluster that has been replaced.
	drains bool
	// left is what the member that goes leaves behind. removeMember sets it.
	left leave.Remains
}

// newJoinPlan fills in the fields of join that the play has left empty, and chooses the helper.
func newJoinPlan(p *engine.Planner, id cluster.HostID, join plan.Join) *joinPlan {
	h := p.Host(id)
	join.Host = h.ID
	join.Hostname = cmp.Or(p.Request.Hostname, strings.ToLower(h.Hostname))
	join.CA = h.Etcd.CA
	join.Outage = join.Outage || p.Request.AllowOutage
	j := &joinPlan{Planner: p, was: *h, drains: !join.Recovering && !p.IsStale(h)}
	if h.K0s.Workloads && j.drains {
		join.DrainSeconds = etcd.DrainSeconds(p.Request)
	}
	leaving := cmp.Or(join.Replaces, p.IDOn(h))
	j.base = plan.Step{Host: h.ID, MemberID: leaving, Finding: p.Request.Finding, Join: &join, Before: p.Expected()}
	if helper := modelFor(p.State, h, leaving); helper != nil {
		j.base.Helper = helper.Host.ID
		otherVersion := join.New && h.K0s.DiskVersion != helper.Host.K0s.DiskVersion
		if !p.Obs.MKE4 && (view.LacksService(h) || otherVersion) {
			join.From = helper.Host.ID
			join.Address = AddressFor(h, helper.Host, p.Member(leaving))
		}
	}
	return j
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

func (j *joinPlan) onHost(action plan.Action, reason string) plan.Step {
	return engine.Next(j.base, action, j.was.ID, reason)
}

func (j *joinPlan) onHelper(action plan.Action, reason string) plan.Step {
	return engine.Next(j.base, action, j.base.Helper, reason)
}

func (j *joinPlan) onOldNode(action plan.Action, reason string) plan.Step {
	return engine.On(cluster.Resource{Kind: cluster.KindNode, Name: controller.NodeNameOf(&j.was)}, j.onHelper(action, reason))
}

// aboutOldMember is what the steps of the removal have in common.
func (j *joinPlan) aboutOldMember() plan.Step {
	return plan.Step{Finding: j.base.Finding, Join: j.base.Join, MemberID: j.left.ID}
}

// checkGuards refuses before any step is planned, so that no member is taken out that could not come back.
func (j *joinPlan) checkGuards() {
	join := j.base.Join
	if !j.Permits(mayJoin(j.State, j.base)) {
		return
	}
	if !join.Recovering && !j.Permits(etcd.RefusingJoin(j.base, etcd.BelongsHere(j.State, j.Host(join.Host)))) {
		return
	}
	// The plan records consent only where it is needed.
	prepared, _ := stateAfterPreparing(j.State, j.base)
	join.Outage = joinCostsQuorum(prepared, prepared.Host(join.Host))
}

func (j *joinPlan) noteSideEffects() {
	join := j.base.Join
	if join.Outage && !join.Recovering {
		j.Note("k0s %s joins as a voter at once. From one voter to two, there is no quorum until the new one runs; "+
			"if it never does, only recover brings the cluster back.", j.Host(j.was.ID).K0s.DiskVersion)
	}
	if join.CA != "" && !j.SharesCA(&j.was) {
		j.Note("WARNING: %s has another cluster's CA and data, which are set aside. "+
			"Make sure that no other cluster counts on it.", j.was.ID)
	}
	if !strings.EqualFold(j.was.Hostname, join.Hostname) {
		j.LeaveToDo("Change %s to %s wherever else it stands, as in /etc/hosts, DNS and k0sctl.yaml.", j.was.Hostname, join.Hostname)
	}
}

func (j *joinPlan) noteNewSize() {
	if voters := j.Tally().Voters; voters%2 == 0 {
		j.Note("%d voters can take no more failures than %d. Add another controller.", voters, voters-1)
	}
	j.LeaveToDo("Put %s into the load balancer, if the controllers have one, and into k0sctl.yaml.", j.was.ID)
}
