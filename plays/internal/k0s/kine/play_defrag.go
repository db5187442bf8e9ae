package kine

import (
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/view"
)

func init() {
	addUntilPlaced(etcd.ActionStopController, engine.Rule{
		Judge: judgeStop,
		// The service stays enabled, so that a site which loses its link now is back after a power cycle.
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.Stop{Service: op.K0sService(s.Host(step.Host)), StaysEnabled: true}
		},
		Pending: stillRuns,
		Project: projectStop,
		Effect:  engine.Says("k0s and kine are stopped"),
		Impact:  engine.Impact{Takes: 5 * time.Second, Stops: true, Pods: engine.PodsKeepRunning, WayBack: "start k0s there again"},
	})
	addDatabaseRule(actionStart, startRule(judgeStart))
}

// PlanDefrag rebuilds the file, since kine can neither defragment nor be made to finish a compaction that times out.
func PlanDefrag(p *engine.Planner) {
	for _, h := range slices.Clone(p.Memberless) {
		codes := []plan.Code{codeCompactionFailing, codeBloated, etcd.DBFragmented, codeWALLarge}
		i := slices.IndexFunc(codes, func(code plan.Code) bool { return faultOf(h, code) != "" })
		if i >= 0 && h.K0s.Kine.HasData {
			p.AllOrNothing(func() { planDefragOf(p, p.Host(h.ID), codes[i]) })
		}
	}
}

func planDefragOf(p *engine.Planner, h *cluster.Host, finding plan.Code) {
	base := plan.Step{Finding: finding, Start: h.Service.Start, Database: newDatabase(h, nil)}
	base.Database.Origin = h.K0s.Origin
	check := engine.Next(base, rebuild.ActionCheckRoom, h.ID, faultOf(h, finding))
	base.Outage = p.Request.AllowOutage || !view.Serves(h)
	stop := engine.Next(base, etcd.ActionStopController, h.ID, "stop k0s, so that nothing writes to the database")
	start := engine.Next(base, actionStart, h.ID, "start k0s, and wait until its API server is ready")
	if h.Service.Active {
		start.When = plan.Always
	}
	if !p.Permits(mayStop(p.State, stop)) || !p.Try(check) {
		return
	}
	p.Add(stop)
	p.Add(engine.Next(base, actionBuildDatabase, h.ID, "make a copy with the present value of every key, and check it"))
	p.Add(engine.Next(base, actionPlaceDatabase, h.ID, "keep the old file, and put the copy in its place"))
	p.Add(start)
	p.Note("There is no Kubernetes API while the database travels to TMPDIR on this machine and back. Watchers then list again.")
	p.LeaveToDo("The old database still takes its room, and holds every Secret. Once all is well, delete it with `%s`.",
		etcd.CommandToDeleteLeftovers(p.State))
}

func judgeStop(s *engine.State, step plan.Step) plan.Decision {
	if stillRuns(s, step) == "" {
		return engine.Done("k0s is stopped there already")
	}
	return mayStop(s, step)
}

// mayStop has all the guards of the start that follows, so that k0s is not stopped unless it can start again.
func mayStop(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	if view.CauseOf(h) == view.DamagedData {
		return engine.Refuse(plan.RefusedNoCure, "refusing to compact a damaged database: %s", view.DescribeExit(h)).
			Remedy("restore a backup")
	}
	return engine.FirstRefusal(
		isNotRestoring(h), mayStart(s, h), etcd.RenewalWouldWork(s, h), etcd.APIStaysUp(s, h, step.Outage),
	).Refusing("stop %s", h.ID)
}
