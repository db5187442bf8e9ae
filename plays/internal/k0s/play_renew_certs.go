package k0s

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func init() { part.AddPlay(plan.RenewCerts, planRenewCerts) }

// planRenewCerts plans every host or none. With expired certificates, renewing
// some and not the rest could end the quorum that open connections still hold.
func planRenewCerts(p *engine.Planner) {
	hosts := etcd.HostsToRenew(p)
	if len(hosts) == 0 {
		return
	}
	allowOutage := p.Request.AllowOutage || isOutAlready(p.State)
	p.AllOrNothing(func() {
		for _, id := range hosts {
			h := p.Host(id)
			step := etcd.RenewalStep(p.State, h)
			step.Outage = allowOutage && renewalMayCostQuorum(p.State, h)
			if step.Outage && h.K0s.KeepsNoMember() {
				p.Note("There is no Kubernetes API for some seconds.")
			} else if step.Outage {
				p.Note("The cluster may have no quorum, and no Kubernetes API, for some seconds during these restarts.")
			}
			if !p.APIAnswered() && p.Only() == nil && len(p.Memberless) == 0 {
				p.Note(leavesUnknown)
			}
			if !p.Try(step) {
				return
			}
		}
		if len(p.Plan.Steps) > 0 {
			p.Add(plan.Step{
				Action: actionAwaitCerts, Host: hosts[len(hosts)-1], Awaits: hosts, Finding: p.LastStep().Finding,
				Reason: "wait until every renewed host is healthy, and serves its new certificates",
			})
		}
	})
}

// isOutAlready reports whether the outage that --allow-outage consents to has begun:
// there is no quorum, or no API server has a certificate that a client would accept.
func isOutAlready(s *engine.State) bool {
	mayServe := func(h *cluster.Host) bool { return !view.Unusable(h, cluster.CertAPIServer) }
	// One member without a leader says nothing of those that cannot be asked.
	unknown := slices.DeleteFunc(s.Controllers(), func(h *cluster.Host) bool { return view.WasRead(h) && !view.CannotBeAsked(h) })
	_, quorum := s.LockHosts()
	lostForAll := s.QuorumLost() && len(unknown) < quorum
	return lostForAll || !slices.ContainsFunc(s.Controllers(), mayServe)
}
