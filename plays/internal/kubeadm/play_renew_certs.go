package kubeadm

import (
	"cmp"
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func init() { part.AddPlay(plan.RenewCerts, planRenewCerts) }

// planRenewCerts renews the files on all hosts before it restarts any.
// muster can then ask etcd again even if its certificates had expired, so every restart has the usual guard on quorum.
func planRenewCerts(p *engine.Planner) {
	hosts := etcd.HostsToRenew(p)
	p.AllOrNothing(func() {
		var restarts []plan.Step
		for _, id := range hosts {
			h := p.Host(id)
			step := etcd.RenewalStep(p.State, h)
			hidden := view.EtcdCertsUnusable(h)
			if step.Finding != "" && !p.Try(step) {
				return
			}
			const reason = "the scheduler and the controller manager read their certificates only at a start"
			restart := engine.Next(step, actionRestartPods, id, reason)
			restart.Finding = cmp.Or(step.Finding, etcd.CertExpiring)
			restart.Start = p.Host(id).Vitals.Process.Start
			restart.Outage = p.Request.AllowOutage && len(p.DataHosts) <= 2
			if hidden && len(p.DataHosts) <= 2 && !restart.Outage {
				p.Refuse(engine.Refuse(plan.RefusedOutage, "refusing to renew %s: with %s there is no quorum while its pods restart",
					id, view.Count(len(p.DataHosts), "voter")).Remedy(engine.AllowOutage))
			}
			restarts = append(restarts, restart)
		}
		for _, restart := range restarts {
			// What the guard needs may be seen only once the files are renewed.
			if p.Confirmed && p.Tally().Healthy == p.Tally().Voters || !expiredSomewhere(p.Plan.Steps) {
				p.Try(restart)
			} else {
				p.Add(restart)
			}
		}
		if len(restarts) > 0 {
			p.LeaveToDo("admin.conf has a new certificate: renew any copy of it, such as ~/.kube/config.")
		}
	})
}

func expiredSomewhere(steps []plan.Step) bool {
	return slices.ContainsFunc(steps, func(step plan.Step) bool { return step.Finding != etcd.CertExpiring })
}
