package etcd

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// AddDefrag adds the play defrag, and its actions.
func AddDefrag(part *engine.Part) {
	part.AddPlay(plan.Defrag, planDefrag)
	part.AddRule(actionCompact, compactRule)
	part.AddRule(actionDefragment, defragmentRule)
	part.AddRule(actionDisarm, disarmRule)
	part.AddRule(actionTestWrite, testWriteRule)
}

// planDefrag compacts only under NOSPACE. At any other time the API server does that, every five minutes.
func planDefrag(p *engine.Planner) {
	if len(p.DataHosts) == 0 || !p.Permits(allVotersCanBeAsked(p.State).Refusing("defragment")) {
		return
	}
	helper := p.Helper(0).Host.ID
	alarmed := p.HasAlarm(cluster.AlarmNoSpace)
	forAlarm := func(action plan.Action, reason string) bool {
		return !alarmed || p.Try(plan.Step{Action: action, Host: helper, Finding: EtcdAlarm, Reason: reason})
	}
	p.AllOrNothing(func() {
		if !forAlarm(actionCompact, "free the pages that only the history of keys takes up") || !defragmentEach(p, alarmed) {
			return
		}
		if forAlarm(actionDisarm, "let the cluster take writes again") {
			forAlarm(actionTestWrite, "see that it does")
		}
		if slices.ContainsFunc(p.Plan.Steps, func(step plan.Step) bool { return step.Action == actionCompact }) {
			p.Note("A compaction cannot be undone. It keeps every key's present value, and watchers of older revisions list again.")
			p.Note("How much it frees shows only afterwards. If that is too little, the run stops there and says what would help.")
		}
	})
}

// defragmentEach takes the leader last, since its pause is the one that every client feels.
func defragmentEach(p *engine.Planner, alarmed bool) bool {
	for _, id := range LeaderLast(p.State) {
		m := p.Member(id)
		db := databaseOf(m)
		step := plan.Step{Action: actionDefragment, Host: m.Host.ID, MemberID: id, Finding: DBFragmented, Reason: db.String()}
		// Under NOSPACE the cluster takes no writes anyway, so --allow-outage is not needed.
		step.Outage = (alarmed || p.Request.AllowOutage) && StopCostsQuorum(p.State, m)
		if alarmed {
			step.Finding = EtcdAlarm
			step.Reason = "give the free pages back, so that the file is below the quota"
		} else if db.fills(db.DBSize, nearQuota) {
			step.Finding = DBNearQuota
		}
		if !p.Try(step) {
			return false
		}
		if bug := defragBugOf(db.Version); bug != "" && len(p.Plan.Steps) > 0 {
			p.Note("WARNING: etcd %s %s.", db.Version, bug)
		}
		if step.Outage {
			p.Note("With %s, the cluster does not answer while a member defragments.", view.Count(p.Tally().Voters, "voter"))
		}
	}
	return true
}

// allVotersCanBeAsked refuses unless every member is healthy and has reported its sizes.
// Each member has a database of its own, and an alarm for any one of them stops all writes.
func allVotersCanBeAsked(s *engine.State) plan.Decision {
	switch unwell := s.First(func(m *view.Member) bool { return !m.IsHealthy() }); {
	case s.HasAlarm(cluster.AlarmCorrupt):
		return engine.Refuse(plan.RefusedAlarm, "etcd has raised CORRUPT").Remedy("replace that member first")
	case !s.Confirmed:
		return engine.Refuse(plan.RefusedQuorum, "no member is seen to have quorum").Remedy(engine.SeeAudit).MayClear()
	case unwell != nil:
		return engine.Refuse(plan.RefusedQuorum, "%s is not a healthy voter", unwell).Remedy("%s", QuorumRemedy(s, 0)).MayClear()
	}
	if m := s.First(func(m *view.Member) bool { return !databaseOf(m).known() }); m != nil {
		return engine.Refuse(plan.RefusedUnseen, "how much of the database of %s is in use is unknown", m).
			Remedy(engine.PlanLive)
	}
	return nobodyElseDefragments(s)
}

func nobodyElseDefragments(s *engine.State) plan.Decision {
	for _, h := range s.DataHosts {
		switch service := h.Vitals.DefragService; {
		case h.Vitals.Defragmenting:
			return engine.Refuse(plan.RefusedBusy, "%s is defragmenting now", view.NameOf(h)).Remedy("let it finish").MayClearAfterStart()
		case service != "":
			return engine.Refuse(plan.RefusedBusy, "MKE's %s runs on %s, and may defragment another member at the same time",
				service, view.NameOf(h)).Remedy("leave it to MKE, or run `systemctl stop %s` on each controller for the time", service)
		}
	}
	return engine.Go()
}

// mayActForCluster guards a step that one member takes for the whole cluster.
func mayActForCluster(s *engine.State, step plan.Step) plan.Decision {
	if d := allVotersCanBeAsked(s); !d.Goes() {
		return d
	}
	if s.MemberAt(step.Host) == nil {
		return engine.Refuse(plan.RefusedUnseen, "there is no member on %s", step.Host).Remedy(engine.Replan)
	}
	return engine.Go()
}
