package etcd

import (
	"fmt"
	"path"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// This file is the way out after a program has left a controller unable to start.

func (r Rolling) keptFor(h *cluster.Host, step plan.Step) op.Kept {
	folder := op.KeptFolder
	if step.Rolling.Down {
		folder = op.KeptBrokenFolder
	}
	return op.Kept{
		Files:  slices.DeleteFunc(r.Files(h), func(file string) bool { return !path.IsAbs(file) }),
		Folder: path.Join(folder, step.Rolling.PlanMade.UTC().Format("20060102T150405Z")),
	}
}

// needsMending reports whether a controller that muster has once stopped for a program does not serve.
func (r Rolling) needsMending(s *engine.State, h *cluster.Host) bool {
	switch {
	case !view.WasRead(h) || len(h.Maintenance) == 0:
		return false
	case len(h.Vitals.Stopped) > 0:
		return true
	case h.K0s.KeepsNoMember():
		return !view.Serves(h)
	}
	return !s.MemberOn(h).IsHealthy() || !r.NoAPI && h.Vitals.API == cluster.NotReady
}

// wayOut offers two ways that touch only this host. Applying the plan again would take the same program to the next.
func (r Rolling) wayOut(s *engine.State, step plan.Step) plan.WayOut {
	h := s.Host(step.Host)
	if !hasRecord(h, step) || !r.needsMending(s, h) {
		return plan.WayOut{}
	}
	undo := plan.Request{Play: plan.Restart, AllowOutage: step.Rolling.Outage, ProgramArg: "./undo.sh"}
	if len(step.Before.Members) > 1 {
		undo.Member = step.MemberID
	}
	wayOut := plan.WayOut{Command: s.Command(undo)}
	kept := r.keptFor(h, step)
	if folder := newestKept(h); folder == kept.Folder || folder != "" && step.Rolling.Down {
		start := r.ServiceOp(h).Restart().String()
		if r.Service(h).Init == cluster.Systemd {
			start = "systemctl daemon-reload && " + start
		}
		wayOut.ToDo = []string{fmt.Sprintf("On %s, %s has the old copy of each file that the patch of that date has changed. "+
			"To go back, become root, copy what is there over %s, and run `%s`.",
			view.NameOf(h), folder, plan.List(kept.Files, "or"), start)}
	}
	return wayOut
}

// planMending plans the restart of one controller that does not serve, with a program that is to mend it.
// That is the one that --member names, or the only one. It reports whether the request is of that kind.
func (r Rolling) planMending(p *engine.Planner) bool {
	var h *cluster.Host
	if m := p.Member(p.Request.Member); m != nil {
		h = m.Host
	} else if p.Request.Member == 0 && len(p.Controllers()) == 1 {
		h = p.Controllers()[0]
	}
	if p.Request.Play != plan.Restart || p.Request.Program == nil || !r.needsMending(p.State, h) {
		return false
	}
	own := MemberInFiles(p.State, h)
	if own == nil {
		return false
	}
	base := plan.Step{Host: h.ID, MemberID: own.ID, Start: r.Start(h), Rolling: r.describeController(p, own)}
	base.Rolling.Down = true
	base.Rolling.Outage = p.Request.AllowOutage && stopMayCostQuorum(p.State, h)
	// The program that did the harm may have replaced the binary, so only a running version counts.
	base.Rolling.Version = h.K0s.Version
	if p.Permits(r.MayGoDown(p.State, base)) {
		p.Note("%s does not serve now. Its next start is validated only after the program.", view.NameOf(h))
		if own.IsHealthy() {
			PlanHandOver(p, base, own, p.Helper(own.ID))
		}
		for _, step := range r.downAndUp(base, p.Request.Program) {
			p.Add(step)
		}
	}
	return true
}

// MemberInFiles returns the host's member, or nil.
// If no etcd answers, as in a cluster of one that is down, it takes the only member from the host's files.
func MemberInFiles(s *engine.State, h *cluster.Host) *view.Member {
	if m := s.MemberOn(h); m != nil {
		return m
	}
	known := view.KnownMembers(h)
	if len(known) != 1 || known[0].ID != view.OwnID(h) {
		return nil
	}
	m := view.NewMember(known[0])
	m.Host = h
	return m
}

func stopMayCostQuorum(s *engine.State, h *cluster.Host) bool {
	m := s.MemberOn(h)
	return !s.Confirmed || m == nil || StopCostsQuorum(s, m)
}

// mayStopToMend guards the stop of a controller that does not serve, for a program that is to mend it.
// It leaves out the guards on the next start, which is known to fail. Those run after the program.
func mayStopToMend(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch d := NoUpgradeUnderWay(s); {
	case !slices.Contains(s.OwnHosts(), h) || h.Boot.ID == "":
		return engine.Refuse(plan.RefusedNextStart, "it is not seen to have the data of %s", step.Rolling.Name).Remedy(engine.SeeAudit)
	case !d.Goes() || hasNoMember(step):
		// Without a member there is no vote to lose, and no client depends on a controller that does not serve.
		return d
	case s.MemberOn(h).IsHealthy():
		if d := othersAllowAStop(s, step); !d.Goes() {
			return d
		}
	}
	switch {
	case !stopMayCostQuorum(s, h):
		return engine.Go()
	case len(view.KnownMembers(h)) > 2 || s.Tally().Voters > 2:
		return engine.Refuse(plan.RefusedQuorum, "the other voters are not seen to have quorum without it").
			Remedy("%s", QuorumRemedy(s, step.MemberID)).MayClear()
	case !step.Rolling.Outage:
		return engine.Refuse(plan.RefusedOutage, "there is no quorum while it is down").Remedy(engine.AllowOutage)
	}
	return engine.Go()
}

// othersAllowAStop has the guards on faults of other hosts, which a program on this host cannot mend.
// They matter while this host's etcd still votes. For example, it could not reconnect to a peer whose certificate has expired.
func othersAllowAStop(s *engine.State, step plan.Step) plan.Decision {
	elsewhere := slices.DeleteFunc(slices.Clone(s.Findings()), func(f *engine.Found) bool { return f.Host == step.Host })
	return engine.FirstRefusal(certsAreInDate(s.DataHosts), wouldReconnect(s, step), noneOfFindingsForbids(s, step, elsewhere))
}

// newestKept is the folder with the files from before the last patch that changed any, or is empty.
func newestKept(h *cluster.Host) (folder string) {
	for _, l := range h.Leftovers {
		if path.Dir(l.Path) == op.KeptFolder && path.Ext(l.Path) == "" {
			folder = max(folder, l.Path)
		}
	}
	return folder
}

// describeKeptFiles returns a sentence for a remedy that names the folder of [newestKept]. It is empty if there is no such folder.
func describeKeptFiles(h *cluster.Host) string {
	if folder := newestKept(h); folder != "" {
		return " The files that --while-down has last changed are kept in " + folder + "."
	}
	return ""
}
