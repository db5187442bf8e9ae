package etcd

import (
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionDeleteLeftovers deletes what plays have saved or set aside on one host.
const actionDeleteLeftovers plan.Action = "delete-leftovers"

func init() {
	part.AddPlay(plan.Cleanup, planCleanup)
	part.AddRule(actionDeleteLeftovers, engine.Rule{
		Judge: judgeDeleteLeftovers,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.DeleteLeftovers{Paths: leftoversToDelete(s, step)}
		},
		Pending: func(s *engine.State, step plan.Step) string {
			if !view.WasRead(s.Host(step.Host)) || len(leftoversToDelete(s, step)) > 0 {
				return "they are not seen to be gone"
			}
			return ""
		},
		Project: func(s *engine.State, step plan.Step) {
			h, gone := s.Host(step.Host), leftoversToDelete(s, step)
			h.Leftovers = slices.DeleteFunc(slices.Clone(h.Leftovers), func(l cluster.Leftover) bool { return slices.Contains(gone, l.Path) })
		},
		Effect: engine.Says("they are gone"),
		// A host that was reset has no control plane, and would not be locked for that.
		Needs: func(step plan.Step, needs *op.Needs) {
			needs.Lock = append(needs.Lock, step.Host)
			needs.Readiness = true
		},
		Impact: engine.Impact{Final: true, WayBack: "nothing brings them back, and the cluster does not use them"},
	})
}

// CommandToDeleteLeftovers returns the cleanup command that deletes all leftovers, whatever their age.
func CommandToDeleteLeftovers(s *engine.State) string {
	return s.Command(plan.Request{Play: plan.Cleanup, OlderThan: new(time.Duration(0))})
}

// planCleanup is the only play that deletes data.
func planCleanup(p *engine.Planner) {
	age := plan.DefaultOlderThan
	if p.Request.OlderThan != nil {
		age = *p.Request.OlderThan
	}
	p.AllOrNothing(func() {
		for _, h := range slices.Clone(p.Obs.Hosts) {
			step := plan.Step{Action: actionDeleteLeftovers, Host: h.ID, Finding: codeLeftovers}
			for _, l := range h.Leftovers {
				if l.Age() >= age {
					step.Leftovers = append(step.Leftovers, cluster.Leftover{Path: l.Path, Size: l.Size, Time: l.Time})
					step.Diff = append(step.Diff, fmt.Sprintf("- %s (%s, of %s)", l.Path, view.Bytes(l.Size), view.Date(l.Time)))
				}
			}
			if younger := len(h.Leftovers) - len(step.Leftovers); younger > 0 {
				p.Note("%s keeps %s younger than --older-than, which is %s.", view.NameOf(&h), view.Count(younger, "leftover"), view.Span(age))
			}
			step.Reason = "delete " + view.Count(len(step.Leftovers), "leftover") + " for good"
			if len(step.Leftovers) > 0 && !p.Try(step) {
				return
			}
		}
	})
}

// leftoversToDelete lists the step's leftovers that are still on the host.
// It takes only what the probe reports as muster's, so an edited plan cannot delete any other file.
// It compares the times too, so a file that was written again since the plan is kept.
func leftoversToDelete(s *engine.State, step plan.Step) (paths []string) {
	for _, l := range s.Host(step.Host).Leftovers {
		isSame := func(planned cluster.Leftover) bool { return planned.Path == l.Path && planned.Time.Equal(l.Time) }
		if slices.ContainsFunc(step.Leftovers, isSame) {
			paths = append(paths, l.Path)
		}
	}
	return paths
}

func judgeDeleteLeftovers(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case !view.WasRead(h):
		return engine.Refuse(plan.RefusedUnseen, "refusing to delete anything: %s could not be read", step.Host).
			Remedy("let muster reach that host").MayClear()
	case len(leftoversToDelete(s, step)) == 0:
		return engine.Done("they are gone already")
	}
	return mayDeleteLeftovers(s).Refusing("delete anything")
}

// mayDeleteLeftovers refuses while the cluster has a critical fault, since the cure may need the old data.
// A low disk is a latent fault and does not count, since cleanup may be its cure.
func mayDeleteLeftovers(s *engine.State) plan.Decision {
	const remedy = "mend that first, since the old data may be needed for it; `muster audit` says how"
	if i := slices.IndexFunc(s.Memberless, func(h *cluster.Host) bool { return !view.Serves(h) }); i >= 0 {
		return engine.Refuse(plan.RefusedUnhealthy, "%s does not serve", view.NameOf(s.Memberless[i])).Remedy(remedy).MayClear()
	}
	if !s.Confirmed && len(s.Memberless) == 0 {
		return engine.Refuse(plan.RefusedQuorum, "no member is seen to have quorum").Remedy(remedy).MayClear()
	}
	if m := s.First(func(m *view.Member) bool { return !m.IsHealthy() || m.Host.Vitals.API == cluster.NotReady }); m != nil {
		return engine.Refuse(plan.RefusedUnhealthy, "%s is not healthy, or its API server is not ready", m).Remedy(remedy).MayClear()
	}
	for _, f := range s.Findings() {
		if f.Severity == plan.Critical && !f.Check.Latent || f.Explains || f.Code == codeRunUnfinished {
			return engine.Refuse(plan.RefusedUnhealthy, "the cluster has %s: %s", f.Code, f.Message).Remedy(remedy).MayClear()
		}
	}
	if gaps := s.Gaps(); len(gaps) > 0 {
		return engine.Refuse(plan.RefusedUnseen, "%s", gaps[0]).Remedy(engine.SeeAudit).MayClear()
	}
	return engine.Go()
}
