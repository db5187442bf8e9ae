package etcd

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// This file is restart and reboot on kine or on an external etcd. No vote is at stake there, and only the API servers count.

// hasNoMember reports whether a rolling step is about a controller on kine or on an external etcd.
func hasNoMember(step plan.Step) bool { return step.Rolling.Storage != "" }

// StorageOf says where a controller without a member keeps its data, as a plan records it.
func StorageOf(h *cluster.Host) string {
	if h.K0s.Storage == cluster.Kine {
		return "kine with " + h.K0s.Kine.String()
	}
	return string(h.K0s.Storage)
}

// PlanWithoutMembers is the PlanFunc of restart and reboot on kine or on an external etcd.
func (r Rolling) PlanWithoutMembers(p *engine.Planner) {
	if !p.Permits(rebootIsAllowed(p.Request)) {
		return
	}
	for _, h := range p.Controllers() {
		p.AllOrNothing(func() { r.planWithoutMember(p, p.Host(h.ID)) })
	}
}

func (r Rolling) planWithoutMember(p *engine.Planner, h *cluster.Host) {
	base := r.StepOn(p, h)
	planned := base.Rolling
	if planned.WhileDown && !planned.Reboot && r.needsMending(p.State, h) {
		planned.Down = true
		// The program that did the harm may have replaced the binary, so only a running version counts.
		planned.Version = h.K0s.Version
	}
	r.planSteps(p, base, nil, nil)
}

func othersServe(s *engine.State, h *cluster.Host) bool {
	return slices.ContainsFunc(s.Serving(), func(other *cluster.Host) bool { return other != h })
}

// APIStaysUp guards each stop of a controller without a member.
func APIStaysUp(s *engine.State, h *cluster.Host, allowOutage bool) plan.Decision {
	switch {
	case allowOutage || othersServe(s, h):
		return engine.Go()
	case len(s.Controllers()) == 1:
		return engine.Refuse(plan.RefusedOutage, "it is the only controller, so the Kubernetes API is out while it is down").
			Remedy(engine.AllowOutage)
	}
	return engine.Refuse(plan.RefusedOutage, "no other controller is seen to serve").
		Remedy("bring one back first, or " + engine.AllowOutage).MayClear()
}

// enoughServe refuses if fewer API servers serve than when the plan was made. [clusterCanSpare] does the same for voters.
func enoughServe(s *engine.State, step plan.Step) plan.Decision {
	others := len(slices.DeleteFunc(s.Serving(), func(h *cluster.Host) bool { return h.ID == step.Host }))
	if others < step.Rolling.Healthy-1 {
		return engine.Refuse(plan.RefusedUnhealthy, "the plan was made while %d served, and now %s",
			step.Rolling.Healthy, describeServing(s)).
			Remedy("bring the others back first").MayClear()
	}
	return APIStaysUp(s, s.Host(step.Host), step.Rolling.Outage)
}

// runsWithoutMember lets a controller be restarted whose API server is not ready, since that may be the cure.
func (r Rolling) runsWithoutMember(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch {
	case !slices.Contains(s.Memberless, h):
		return engine.Refuse(plan.RefusedUnseen, "it is not seen to be a controller of this cluster").Remedy(engine.SeeAudit)
	case view.IsDown(h) && !h.Service.Active:
		return engine.Refuse(plan.RefusedUnseen, "k0s does not run there").Remedy("start it with repair").MayClearAfterStart()
	}
	return r.GuardWithoutMember(s, h)
}

// UnderOneCA refuses where the controllers differ in their CA. One may be of another cluster, and listed by mistake.
func UnderOneCA(s *engine.State, h *cluster.Host) plan.Decision {
	if slices.ContainsFunc(s.Memberless, func(other *cluster.Host) bool { return other.K0s.CA != h.K0s.CA && other.K0s.CA != "" }) {
		return engine.Refuse(plan.RefusedSplit, "the listed controllers do not all have one CA").Remedy(engine.CorrectInventory)
	}
	return engine.Go()
}

func describeServing(s *engine.State) string {
	return fmt.Sprintf("%d of %s serve", len(s.Serving()), view.Count(len(s.Controllers()), "controller"))
}
