package learner

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// A joinPlan is the plan for one host's join, while it is being made.
type joinPlan struct {
	*engine.Planner
	joiner *Joiner
	// base is what all the steps have in common.
	base plan.Step
}

func (j *Joiner) planRejoin(p *engine.Planner) {
	if p.Request.Hostname != "" {
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "rejoin renames a host only on k0s").Remedy("leave --hostname out"))
		return
	}
	formerHost := func(id cluster.MemberID) *cluster.Host {
		if i := slices.IndexFunc(p.DataHosts, func(h *cluster.Host) bool { return view.OwnID(h) == id }); i >= 0 {
			return p.DataHosts[i]
		}
		return nil
	}
	for _, id := range etcd.HostsToRejoin(p, formerHost) {
		p.AllOrNothing(func() {
			r := j.newJoinPlan(p, plan.Join{Host: id, Hostname: view.NextName(p.Host(id))})
			p.InOrder(r.checkGuards, r.checkJoin, r.takeOut, r.setAside, r.join)
		})
	}
	// Two hosts of one plan may both have diverged, so the data is compared only after the last.
	if len(p.Plan.Steps) > 0 && p.LastStep().Action == actionPromoteLearner {
		last := *p.LastStep()
		base := plan.Step{Finding: last.Finding, Join: last.Join, Helper: last.Helper}
		p.Add(engine.Next(base, actionVerifyMembers, last.Join.Host, "check that the voters hold the same data"))
	}
}

// JoinNewCluster has a host join the cluster that the same plan has rebuilt.
// The earlier steps have fenced the host, and have set its data aside.
// prepare plans whatever else the host needs first, and is given a step to copy.
func (j *Joiner) JoinNewCluster(p *engine.Planner, join plan.Join, prepare func(plan.Step)) {
	join.New, join.Recovering = true, true
	p.AllOrNothing(func() {
		r := j.newJoinPlan(p, join)
		p.InOrder(func() { prepare(r.base) }, r.checkJoin, func() { p.ExpectNewMember(0) }, r.join)
	})
}

func (j *Joiner) newJoinPlan(p *engine.Planner, join plan.Join) joinPlan {
	h := p.Host(join.Host)
	join.CA = h.Etcd.CA
	r := joinPlan{Planner: p, joiner: j}
	r.base = plan.Step{Host: h.ID, MemberID: p.IDOn(h), Finding: p.Request.Finding, Join: &join, Before: p.Expected()}
	if helper := p.Helper(r.base.MemberID); helper != nil {
		r.base.Helper = helper.Host.ID
	}
	return r
}

func (r joinPlan) onHost(action plan.Action, reason string) plan.Step {
	return engine.Next(r.base, action, r.base.Join.Host, reason)
}

func (r joinPlan) onHelper(action plan.Action, reason string) plan.Step {
	return engine.Next(r.base, action, r.base.Helper, reason)
}

func (r joinPlan) checkGuards() {
	h := r.Host(r.base.Join.Host)
	if !r.Permits(r.joiner.mayJoin(r.State, r.base)) {
		return
	}
	if r.MemberOn(h).IsHealthy() {
		r.Permits(kubeletWorks(h).Refusing("rejoin %s", h.ID))
	}
	r.Permits(etcd.BelongsHere(r.State, h).Refusing("rejoin %s", h.ID))
}

func (r joinPlan) checkJoin() {
	r.Try(r.onHost(etcd.ActionCheckJoin, "check the disk and the ports, before anything changes"))
}

// takeOut chooses whether the removal or the stop comes first.
//
//	The member is healthy.                       The removal, while it still votes.
//	It is down, or the host runs under its ID.   The stop. etcd declines to remove a member that keeps reconnecting.
//	The host has founded under another ID.       The removal. Once stopped, the host may pass for that of a removed member.
func (r joinPlan) takeOut() {
	stop := r.onHost(etcd.ActionStop, "stop "+r.joiner.Unit.Program+", and keep it from starting at boot")
	old := r.Member(r.base.MemberID)
	own := view.OwnID(r.Host(r.base.Join.Host))
	stopsFirst := old == nil || !old.IsHealthy() && (own == 0 || own == old.ID)
	if stopsFirst {
		r.fence(stop)
	}
	if old != nil {
		base := plan.Step{Finding: r.base.Finding, Join: r.base.Join}
		if _, ok := r.joiner.removal().Plan(r.Planner, r.Member(old.ID), base); !ok {
			return
		}
	}
	r.ExpectNewMember(r.base.MemberID)
	if !stopsFirst {
		r.fence(stop)
	}
}

// fence plans both steps whatever the host's state is now, since that may differ by the time of the apply.
func (r joinPlan) fence(stop plan.Step) {
	r.Add(stop)
	r.Add(r.onHost(actionForbidFounding, forbidFoundingReason))
}

func (r joinPlan) setAside() {
	r.Add(r.onHost(etcd.ActionSetAside, "keep any old data, out of the way"))
}

func (r joinPlan) join() {
	if !r.Try(r.onHelper(actionAddLearner, "add "+r.base.Join.Hostname+" as a learner, which does not count toward the quorum")) {
		return
	}
	if etcd.Newcomer(r.State, *r.LastStep()) == nil {
		r.Refuse(engine.Refuse(plan.RefusedSplit, "refusing to join %s: another listed host has its peer address", r.base.Join.Host).
			Remedy(engine.CorrectInventory))
		return
	}
	r.Add(r.onHost(actionSetInitialCluster, "tell its etcd of the present members; its other settings stay"))
	r.Add(r.onHost(actionStartLearner, "start "+r.joiner.Unit.Program+", and wait until the learner has the data"))
	r.Add(r.onHelper(actionPromoteLearner, "give "+r.base.Join.Hostname+" its vote"))
}
