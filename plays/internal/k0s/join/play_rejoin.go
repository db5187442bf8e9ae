package join

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/view"
)

func init() { Part.AddPlay(plan.Rejoin, planRejoin) }

func planRejoin(p *engine.Planner) {
	for i, id := range hostsToRejoin(p) {
		if p.Obs.MKE4 && i > 0 {
			p.Note("%s must wait until mkectl has brought the first host back; plan again then.", id)
			continue
		}
		if h := p.Only(); h != nil && h.Etcd.CA != "" && !p.Obs.MKE4 {
			p.AllOrNothing(func() { rejoinInPlace(p, p.Host(id)) })
			continue
		}
		p.AllOrNothing(func() { rejoin(newJoinPlan(p, id, plan.Join{})) })
	}
}

func rejoin(j *joinPlan) {
	switch {
	case !j.Obs.MKE4:
		j.InOrder(
			j.checkGuards,
			j.checkJoin, j.copyBinary, j.installService, j.addTokenFile, j.drain,
			j.stopImpostor, j.removeMember, j.stop, j.deleteRemains,
			j.setAside, j.setHostname, j.join, j.deleteOldNode, j.uncordon,
			j.noteSideEffects,
		)
	case view.WasRead(&j.was) && view.LacksService(&j.was):
		j.replaceOnMKE()
	default:
		j.InOrder(
			j.checkGuards,
			j.checkJoin, j.drain,
			j.stopImpostor, j.removeMember, j.stop, j.deleteRemains,
			j.handOverToMKE, j.uncordon,
		)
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
	if h := leave.RemainsByID(p.State, request.Member).Host; h != nil {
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
