package k0s

import (
	"cmp"
	"fmt"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func planRejoin(p *engine.Planner) {
	for i, id := range hostsToRejoin(p) {
		if p.Obs.MKE4 && i > 0 {
			p.Note("%s must wait until mkectl has brought the first host back; plan again then.", id)
			continue
		}
		p.AllOrNothing(func() { joinHost(p, p.Host(id), 0) })
	}
}

func hostsToRejoin(p *engine.Planner) []cluster.HostID {
	request := p.Request
	switch m := p.Member(request.Member); {
	case request.Finding != "":
		return hostsWithFinding(p)
	case p.Host(request.Host) != nil:
		return []cluster.HostID{request.Host}
	case m != nil && m.Host != nil:
		return []cluster.HostID{m.Host.ID}
	case m != nil || !p.Confirmed:
		p.Refuse(engine.Refuse(plan.RefusedUnseen, "refusing to rejoin %s: its host is not known", request.Member).Remedy(engine.SeeAudit))
		return nil
	}
	if h := leftoversByID(p.State, request.Member).host; h != nil {
		return []cluster.HostID{h.ID}
	}
	p.Note("%s is not a member.", request.Member)
	return nil
}

func hostsWithFinding(p *engine.Planner) (hosts []cluster.HostID) {
	for _, f := range p.Findings() {
		switch {
		case f.Code != p.Request.Finding:
		case f.Host == "":
			p.Refuse(engine.Refuse(plan.RefusedUnseen, "refusing to rejoin %s: its host is not known", f.Subject).
				Remedy("add its host to the inventory"))
		default:
			hosts = append(hosts, f.Host)
		}
	}
	return hosts
}

// A joinPlan is the plan for one host's join, while it is being made. add-member and replace-member make one too.
type joinPlan struct {
	*engine.Planner
	// was is the host as it is before the first step.
	was cluster.Host
	// base is what all the steps have in common.
	base plan.Step
}

// joinHost first removes the member that the host has, or else the one that it replaces, if any.
func joinHost(p *engine.Planner, h *cluster.Host, replaces cluster.MemberID) {
	join := &plan.Join{
		Host: h.ID, Hostname: cmp.Or(p.Request.Hostname, strings.ToLower(h.Hostname)), CA: h.Etcd.CA, Outage: p.Request.AllowOutage,
		New: p.Request.Play != plan.Rejoin, Replaces: replaces, Recovering: p.Request.Play.Spec().Rebuilds,
	}
	// The cluster that a recovery creates has one voter, and must grow whatever the first join costs.
	join.Outage = join.Outage || join.Recovering
	// A drain would never finish if the kubelet is stopped, or still talks to the cluster that a recovery has replaced.
	drains := !join.Recovering && !p.IsStale(h)
	if h.K0s.Workloads && drains {
		join.DrainSeconds = etcd.DrainSeconds(p.Request)
	}
	leaving := cmp.Or(replaces, idOn(p.State, h))
	base := plan.Step{Host: h.ID, MemberID: leaving, Finding: p.Request.Finding, Join: join, Before: p.Expected()}
	if helper := modelFor(p.State, h, base.MemberID); helper != nil {
		base.Helper = helper.Host.ID
		otherVersion := join.New && h.K0s.DiskVersion != helper.Host.K0s.DiskVersion
		if !p.Obs.MKE4 && (lacksService(h) || otherVersion) {
			join.From = helper.Host.ID
			join.Address = addressFor(h, helper.Host, p.Member(base.MemberID))
		}
	}
	if p.Obs.MKE4 && (join.New || view.WasRead(h) && lacksService(h)) {
		replaceOnMKE(p, h, base.MemberID)
		return
	}
	if !p.Permits(mayJoin(p.State, base)) {
		return
	}
	if !join.Recovering && !p.Permits(belongsHere(p.State, h).Refusing("%s %s", joinVerb(base), h.ID)) {
		return
	}
	// The plan records consent only where it is needed.
	prepared, _ := asPrepared(p.State, base)
	join.Outage = joinCostsQuorum(prepared, prepared.Host(h.ID))
	r := joinPlan{Planner: p, was: *h, base: base}
	if !r.prepare() || !r.leave() {
		return
	}
	if p.Obs.MKE4 {
		handOverToMKE(p, h.ID, join.Hostname)
	} else {
		r.comeBack()
	}
	// A host that is stopped may have been drained by an earlier plan.
	if drains && (r.was.K0s.Workloads || r.was.K0s.Version == "" && !join.New) {
		p.Add(engine.Only(plan.Always, r.onOldNode(etcd.ActionUncordon, "let pods back, if its Node is there and the cordon is muster's")))
	}
}

func (r joinPlan) onHost(action plan.Action, reason string) plan.Step {
	return engine.Next(r.base, action, r.was.ID, reason)
}

func (r joinPlan) onHelper(action plan.Action, reason string) plan.Step {
	return engine.Next(r.base, action, r.base.Helper, reason)
}

func (r joinPlan) onOldNode(action plan.Action, reason string) plan.Step {
	return engine.On(cluster.Resource{Kind: cluster.KindNode, Name: nodeNameOf(&r.was)}, r.onHelper(action, reason))
}

func nodeNameOf(h *cluster.Host) string { return strings.ToLower(cmp.Or(h.K0s.NodeName, h.Hostname)) }

// prepare gives the host all that it needs for the join, before any member is removed.
func (r joinPlan) prepare() bool {
	check := r.onHost(ActionCheckJoin, "check the disk, the peer port both ways and the join port, before anything changes")
	if !r.Try(check) || !r.install() {
		return false
	}
	const tokenReason = "without a token file, k0s would found a new cluster; its other flags stay"
	if !r.Obs.MKE4 && !r.Try(r.onHost(ActionAddTokenFile, tokenReason)) {
		return false
	}
	return r.base.Join.DrainSeconds == 0 || r.Try(r.onOldNode(etcd.ActionDrain, etcd.DrainReason))
}

// leave takes the member out, if there is one, and cleans up after it.
func (r joinPlan) leave() bool {
	h := r.Host(r.was.ID)
	if isImpostor(r.State, h) {
		r.Try(r.onHost(ActionStop, "it passes for the member with other data, and etcd declines the removal while it keeps reconnecting"))
	}
	base := plan.Step{Finding: r.base.Finding, Join: r.base.Join}
	left := leftovers{host: h}
	reason := stopReason
	if old := r.Member(r.base.MemberID); old != nil {
		left = leftoversOf(r.State, old)
		if _, ok := removal.Plan(r.Planner, old, base); !ok {
			return false
		}
	} else if replaced := r.base.Join.Replaces; replaced != 0 {
		left = leftoversByID(r.State, replaced)
	} else if o, exists := r.Object(strings.ToLower(view.NextName(h))); exists && r.Member(o.MemberID) == nil {
		left = leftovers{id: o.MemberID, host: h, name: o.Name, objects: []cluster.Object{o}}
	}
	if !r.Obs.MKE4 {
		r.ExpectNewMember(left.id)
	}
	base.MemberID = left.id
	elsewhere := r.base.Join.Replaces != 0 && (left.host == nil || left.host.ID != h.ID)
	if elsewhere && left.host != nil {
		r.Try(plan.Step{Action: ActionStop, Host: left.host.ID, MemberID: left.id, Reason: stopReason})
	}
	if r.base.Join.New {
		reason = "keep k0s from running there until it has its token"
	}
	// A join that fails may leave k0s running, so this is planned whatever its state is now.
	r.Add(engine.Next(base, ActionStop, h.ID, reason))
	if !r.base.Join.Recovering && deleteLeftovers(r.Planner, left, base) && elsewhere {
		adviseOnOldHost(r.Planner, left, r.base.Join.Hostname)
	}
	return true
}

func (r joinPlan) comeBack() {
	join := r.base.Join
	r.Add(r.onHost(etcd.ActionSetAside, "keep any old data, out of the way"))
	if r.was.Hostname != join.Hostname {
		r.Add(r.onHost(ActionSetHostname, "take the new name, now and at each boot"))
	}
	step := r.onHost(ActionJoin, fmt.Sprintf("join with a short-lived token from %s, and wait until the new member votes", r.base.Helper))
	step.Outage = join.Outage
	if !r.Try(step) {
		return
	}
	// The token goes first, so that k0s cannot add itself while it is being stopped.
	r.Add(engine.Only(plan.Always, r.onHelper(ActionInvalidateToken, "invalidate the token")))
	r.Add(engine.Only(plan.OnFailure, r.onHelper(ActionRemoveHalfJoined, "remove the half-joined member, while there is quorum to do so")))
	r.Add(engine.Only(plan.OnFailure, r.onHost(ActionAbandonJoin, "stop k0s there; the same apply then tries the join again")))

	switch renamed := nodeNameOf(&r.was) != nodeNameOf(r.Host(r.was.ID)); {
	case renamed && join.DrainSeconds > 0:
		r.Try(r.onOldNode(etcd.ActionDeleteObject, "the kubelet registers under the new name"))
	case renamed && r.was.K0s.Version == "" && !join.New:
		r.LeaveToDo("If %s was also a worker, delete its old Node.", nodeNameOf(&r.was))
	}
	r.noteSideEffects()
	if join.New && !join.Recovering {
		r.noteNewSize()
	}
}

func (r joinPlan) noteSideEffects() {
	join := r.base.Join
	if join.Outage {
		r.Note("k0s %s joins as a voter at once. From one voter to two, there is no quorum until the new one runs; "+
			"if it never does, only recover brings the cluster back.", r.Host(r.was.ID).K0s.DiskVersion)
	}
	if join.CA != "" && !r.SharesCA(&r.was) {
		r.Note("WARNING: %s has another cluster's CA and data, which are set aside. "+
			"Make sure that no other cluster counts on it.", r.was.ID)
	}
	if r.was.CloudInit && r.was.Hostname != join.Hostname {
		r.Note("WARNING: cloud-init may set the old name again at the next boot of %s. "+
			"Set preserve_hostname: true in /etc/cloud/cloud.cfg.", r.was.ID)
	}
	if !strings.EqualFold(r.was.Hostname, join.Hostname) {
		r.LeaveToDo("Change %s to %s wherever else it stands, as in /etc/hosts, DNS and k0sctl.yaml.", r.was.Hostname, join.Hostname)
	}
}
