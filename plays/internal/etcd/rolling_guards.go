package etcd

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func verbOf(step plan.Step) string {
	switch {
	case step.Upgrade != nil:
		return "upgrade"
	case step.Rolling.Reboot:
		return "reboot"
	}
	return "restart"
}

// MayGoDown guards every step up to the one that takes a controller down, so that none
// is taken for a restart that will be refused.
func (r Rolling) MayGoDown(s *engine.State, step plan.Step) plan.Decision {
	guards := []engine.Guard{r.isWell, r.WouldComeBack, wouldReconnect, noFindingForbids, clusterCanSpare}
	if step.Rolling.Down && r.needsMending(s, s.Host(step.Host)) {
		guards = []engine.Guard{mayStopToMend}
	}
	for _, guard := range guards {
		if d := guard(s, step); !d.Goes() {
			if hasRecord(s.Host(step.Host), step) {
				d = d.Midway()
			}
			return d.Refusing("%s %s", verbOf(step), step.Host)
		}
	}
	return engine.Go()
}

// isWell refuses a host that is not healthy to begin with.
// Its refusals may clear, because a run that was killed may have begun the restart or the reboot.
func (r Rolling) isWell(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch m := s.Member(step.MemberID); {
	case !view.WasRead(h):
		return engine.Refuse(plan.RefusedUnseen, "it cannot be read%s", view.WhyUnread(h)).
			Remedy("if it is rebooting, apply again once it is back").MayClearAfterStart().Midway()
	case !hasNoMember(step) && (!m.IsHealthy() || m.Host != h):
		return engine.Refuse(plan.RefusedUnseen, "the member %s is not seen to be healthy there", step.MemberID).
			Remedy("%s", QuorumRemedy(s, 0)).MayClearAfterStart()
	case h.Boot.ID == "":
		return engine.Refuse(plan.RefusedUnseen, "its boot ID is unknown, so a resume could not tell whether it has been restarted").
			Remedy(engine.PlanLive)
	case h.Vitals.API == cluster.ReadinessUnknown || h.Pod.NoKubectl:
		return engine.Refuse(plan.RefusedUnseen, "it has no kubectl, so muster could not see its API server come back").
			Remedy("install kubectl there")
	case hasNoMember(step):
		return r.runsWithoutMember(s, step)
	default:
		return r.Guard(s, m)
	}
}

// memberOf builds the member from the step, since a cluster of one has no member list while its host is stopped.
func memberOf(h *cluster.Host, step plan.Step) *view.Member {
	m := view.NewMember(cluster.Member{ID: step.MemberID, Name: step.Rolling.Name, PeerURLs: []string{step.Rolling.PeerURL}})
	m.Host = h
	return m
}

// WouldComeBack guards the start of the step's host, which may be stopped already.
func (r Rolling) WouldComeBack(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	planned := step.Rolling
	m := memberOf(h, step)
	switch {
	case hasNoMember(step):
	case !s.HasData(h) || view.OwnID(h) != 0 && view.OwnID(h) != m.ID:
		return engine.Refuse(plan.RefusedNextStart, "it no longer has the data of %s, and a start could found a new cluster", m).
			Remedy(engine.SeeAudit)
	case s.NoMemberOn(h):
		return engine.Refuse(plan.RefusedDrift, "%s has been removed", m).Remedy(engine.SeeAudit)
	}
	d := engine.FirstRefusal(certsAreInDate(s.DataHosts), r.NextStart(s, m, *planned))
	if !d.Goes() || !planned.Reboot || step.Action == actionStartController {
		return d
	}
	return engine.FirstRefusal(r.survivesBoot(h), wouldNotFound(s, h))
}

// certsAreInDate guards a restart, which closes the open connections that may hide an expired certificate.
func certsAreInDate(hosts []*cluster.Host) plan.Decision {
	if i := slices.IndexFunc(hosts, view.EtcdCertsUnusable); i >= 0 {
		return engine.Refuse(plan.RefusedNextStart, "etcd's certificates on %s are out of date, so no new connection would work",
			view.NameOf(hosts[i])).Remedy("run renew-certs first")
	}
	return engine.Go()
}

func (r Rolling) survivesBoot(h *cluster.Host) plan.Decision {
	switch service := r.ServiceOp(h); {
	case !r.Service(h).Enabled:
		return engine.Refuse(plan.RefusedNextStart, "%s would not start at boot", service.Name).
			Remedy("run `%s` there first", service.Enable())
	case h.Boot.Inhibitor != "":
		return engine.Refuse(plan.RefusedBusy, "%s blocks a shutdown there", h.Boot.Inhibitor).
			Remedy("let that finish; `systemd-inhibit --list` shows it").MayClearAfterStart()
	case h.Boot.Hostname != "" && h.Boot.Hostname != h.Hostname:
		return engine.Refuse(plan.RefusedName, "it is named %q, and after a boot %s would name it %q",
			h.Hostname, h.Boot.HostnameFrom, h.Boot.Hostname).
			Remedy("write the name to /etc/hostname and, with cloud-init, set preserve_hostname: true")
	}
	return engine.Go()
}

func wouldReconnect(s *engine.State, step plan.Step) plan.Decision {
	return PeersWouldReconnect(s, s.Host(step.Host))
}

// noFindingForbids makes restart and reboot refuse every host that `muster what-if` calls unsafe to reboot.
// What matters only at a boot is left to WouldComeBack.
func noFindingForbids(s *engine.State, step plan.Step) plan.Decision {
	return noneOfFindingsForbids(s, step, s.Findings())
}

func noneOfFindingsForbids(s *engine.State, step plan.Step, findings []*engine.Found) plan.Decision {
	for _, f := range findings {
		if s.ForbidsRestartOf(step.Host, f) {
			return engine.Refuse(plan.RefusedNextStart, "there is %s: %s", f.Code, f.Message).
				Remedy("see `muster explain %s`", f.Code).MayClear()
		}
	}
	return engine.Go()
}

// clusterCanSpare needs as many healthy voters as when the plan was made, and not only a majority. With five voters, one
// could fail while the first host is down, and a majority check would still let the second host go down.
func clusterCanSpare(s *engine.State, step plan.Step) plan.Decision {
	if hasNoMember(step) {
		return enoughServe(s, step)
	}
	m := s.Member(step.MemberID)
	if d := MayTakeDown(s, m, step.Rolling.Outage); !d.Goes() {
		return d
	}
	// A saved observation may not say whether the API servers are ready, so only a "no" counts.
	mayServe := func(other *view.Member) bool {
		return other != m && other.IsHealthy() && (other.Host.Vitals.API == cluster.Ready || other.Host.Vitals.API == "")
	}
	switch {
	case s.Tally().Healthy < step.Rolling.Healthy:
		return fewerThanPlanned(s, step)
	case s.First(mayServe) == nil && !step.Rolling.Outage:
		return engine.Refuse(plan.RefusedUnseen, "no other controller's API server is ready").
			Remedy("find out why from `kubectl get --raw '/readyz?verbose'` there").MayClear()
	}
	return engine.Go()
}

func fewerThanPlanned(s *engine.State, step plan.Step) plan.Decision {
	return engine.Refuse(plan.RefusedQuorum, "the plan was made with %s, and now %s",
		view.Count(step.Rolling.Healthy, "healthy voter"), describeTally(s)).Remedy("%s", QuorumRemedy(s, step.MemberID)).MayClear()
}

// mayStayDown refuses to keep the host stopped once another voter has failed, since the host's vote is needed then.
// The plan's clean-up step then starts the host.
func mayStayDown(s *engine.State, step plan.Step) plan.Decision {
	if hasNoMember(step) {
		return enoughServe(s, step).Refusing("keep %s down", step.Host)
	}
	others := s.Tally()
	if m := s.Member(step.MemberID); m != nil {
		others = others.Stopped(m.Health)
	}
	if step.Rolling.Outage || others.HasQuorum() && others.Healthy >= step.Rolling.Healthy-1 {
		return engine.Go()
	}
	return fewerThanPlanned(s, step).Refusing("keep %s down", step.Host)
}
