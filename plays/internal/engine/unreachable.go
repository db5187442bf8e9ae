package engine

import (
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/view"
)

// isUnreachable reports whether no controller could be read. No guard has anything to go by then, so none may give a reason.
// A play that rebuilds the cluster says by itself what it lacks.
func (s *State) isUnreachable(requests []plan.Request) bool {
	hosts := s.Controllers()
	return len(hosts) > 0 && !slices.ContainsFunc(hosts, view.WasRead) &&
		!slices.ContainsFunc(requests, func(r plan.Request) bool { return r.Play.Spec().Rebuilds })
}

// leaveForLater is for restart and reboot. Every other play goes by findings, so a new plan has just the sites that were missed.
// A program is left out, since a resume could not tell a controller that it has stopped from one that is down.
func (p *Planner) leaveForLater(requests []plan.Request) {
	p.Plan.Unreachable = true
	if len(requests) != 1 || len(p.Controllers()) != 1 {
		return
	}
	r, h := requests[0], p.Controllers()[0]
	permitted := r.Play.Spec().CanWait && (r.AllowReboot || !r.Play.Takes(plan.FlagAllowReboot)) && (r.AllowOutage || p.Obs.AllowOutage)
	if permitted && r.Program == nil && r.MemberArg == "" {
		p.Plan.Later = &plan.Later{Play: r.Play, Host: h.ID, DrainSeconds: int(r.DrainTimeout.Seconds())}
		p.Note("Once %s answers, an apply will %s it, with every guard and with an outage of its API, unless that has happened since now.",
			h.ID, r.Play)
	}
}
