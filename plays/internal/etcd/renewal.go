package etcd

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionRenewCerts has a host issue its leaf certificates anew. Each distribution has its own rule for it.
const ActionRenewCerts plan.Action = "renew-certs"

// HostsToRenew lists the hosts that need new leaf certificates.
// Those whose member is unhealthy come first, since the others need their votes. The leader comes last.
func HostsToRenew(p *engine.Planner) (ids []cluster.HostID) {
	hosts := slices.DeleteFunc(p.Examined(), func(h *cluster.Host) bool {
		code, _ := certFault(p.State, h)
		return code == "" && !h.Vitals.OldCertsLoaded
	})
	rank := func(h *cluster.Host) int {
		switch m := p.MemberOn(h); {
		case !m.IsHealthy():
			return 0
		case m.ID == p.Leader:
			return 2
		}
		return 1
	}
	slices.SortStableFunc(hosts, func(a, b *cluster.Host) int { return cmp.Compare(rank(a), rank(b)) })
	for _, h := range hosts {
		ids = append(ids, h.ID)
	}
	refuseExternalCerts(p)
	if len(ids)+len(p.Plan.Refusals) == 0 {
		p.Note("No leaf that was read ends within %s. A longer --cert-warning renews them sooner.", view.Span(p.CertWarning))
	}
	return ids
}

// refuseExternalCerts adds a refusal for each host with a certificate that only an external CA can renew. A run that renews
// the others must not look like a complete repair.
func refuseExternalCerts(p *engine.Planner) {
	for _, h := range p.Examined() {
		due := view.Certificates(h, func(c cluster.Certificate) bool {
			lasts := view.ValidAt(c, h.Vitals.Time) && c.NotAfter.Sub(h.Vitals.Time) > p.CertWarning
			return curesByHand[c.Use] == "" && !c.Renewable && !lasts
		})
		if len(due) > 0 {
			p.Refuse(engine.Refuse(plan.RefusedNoCure, "cannot renew %s on %s: it is from %q, whose key is not on the host",
				due[0].File, view.NameOf(h), due[0].Issuer).Remedy("have that CA issue it anew"))
		}
	}
}

// RenewalStep returns the step that renews a host's leaf certificates.
func RenewalStep(s *engine.State, h *cluster.Host) plan.Step {
	step := plan.Step{Action: ActionRenewCerts, Host: h.ID, MemberID: s.IDOn(h), Start: h.Service.Start, CertsEnd: firstEnd(h)}
	step.Finding, step.Reason = certFault(s, h)
	return step
}

func firstEnd(h *cluster.Host) time.Time {
	if leaves := view.RenewableCerts(h); len(leaves) > 0 {
		return leaves[0].NotAfter
	}
	return time.Time{}
}

// RenewalWouldWork refuses unless the host can issue certificates that are valid on every host.
func RenewalWouldWork(s *engine.State, h *cluster.Host) plan.Decision {
	if wrong := clockFault(s, h); wrong != "" {
		return engine.Refuse(plan.RefusedClock, "its clock is wrong, since %s", wrong).Remedy("set the clock right first")
	}
	if view.Unusable(h, cluster.CertCA) {
		return engine.Refuse(plan.RefusedNoCure, "a CA there is out of date itself").
			Remedy("replace the CA by your distribution's procedure, since muster never touches one")
	}
	stuck := view.Certificates(h, func(c cluster.Certificate) bool {
		ofEtcd := c.Use == cluster.CertEtcdServer || c.Use == cluster.CertEtcdPeer || c.Use == cluster.CertEtcdClient
		return ofEtcd && !c.Renewable && !view.ValidAt(c, h.Vitals.Time)
	})
	if len(stuck) > 0 {
		return engine.Refuse(plan.RefusedNextStart, "%s would still be out of date, so etcd could not connect again", stuck[0].File).
			Remedy("have its CA issue that one anew first")
	}
	return engine.Go()
}

// PendingOnDisk says what is missing of a renewal in the host's files.
func PendingOnDisk(h *cluster.Host, step plan.Step) string {
	if !view.WasRead(h) || len(view.RenewableCerts(h)) == 0 {
		return fmt.Sprintf("the certificates of %s cannot be read", step.Host)
	}
	for _, c := range view.RenewableCerts(h) {
		if !view.ValidAt(c, h.Vitals.Time) || !c.NotAfter.After(step.CertsEnd) && step.Finding != CertNotYetValid {
			return fmt.Sprintf("%s on %s has not been renewed", c.File, view.NameOf(h))
		}
	}
	return ""
}

// PendingAsServed is empty once the member is healthy, and etcd and the API server present the certificates that are on disk.
func PendingAsServed(s *engine.State, h *cluster.Host) string {
	if h.K0s.KeepsNoMember() && !view.Serves(h) {
		return DescribeNotReady(h)
	} else if !h.K0s.KeepsNoMember() && !s.MemberOn(h).IsHealthy() {
		return fmt.Sprintf("the member on %s is not healthy", view.NameOf(h))
	}
	for _, c := range h.Vitals.Certificates {
		if (c.Use == cluster.CertEtcdServer || c.Use == cluster.CertAPIServer) && !c.ServedUntil.Equal(c.NotAfter) {
			return fmt.Sprintf("%s does not serve %s yet", view.NameOf(h), c.File)
		}
	}
	return ""
}

// ProjectRenewal makes the host's leaf certificates valid for another year.
func ProjectRenewal(h *cluster.Host) {
	certs := slices.Clone(h.Vitals.Certificates)
	for i := range certs {
		if curesByHand[certs[i].Use] == "" {
			certs[i].NotBefore = h.Vitals.Time
			certs[i].NotAfter = h.Vitals.Time.AddDate(1, 0, 0)
		}
	}
	h.Vitals.Certificates = certs
}

// NeedsServed has the step's hosts say which certificates they present.
func NeedsServed(step plan.Step, needs *op.Needs) {
	needs.Readiness = needs.Readiness || step.MemberID == 0
	needs.Served = append(append(needs.Served, step.Host), step.Awaits...)
}

// AfterRenewal is the WayBack text of each rule that renews certificates.
const AfterRenewal = "the old certificates are not kept, and nobody needs them, since the same CA has signed the new ones"
