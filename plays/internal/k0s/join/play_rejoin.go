package join

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/view"
)

func init() { Part.AddPlay(plan.Rejoin, planRejoin) }

func planRejoin(p *engine.Planner) {
	formerHost := func(id cluster.MemberID) *cluster.Host { return leave.RemainsByID(p.State, id).Host }
	for i, id := range etcd.HostsToRejoin(p, formerHost) {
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
			j.checkJoin, j.checkPods, j.copyBinary, j.installService, j.addTokenFile, j.drain,
			j.stopImpostor, j.removeMember, j.stop, j.deleteRemains,
			j.setAside, j.setHostname, j.join, j.deleteOldNode, j.uncordon,
			j.noteSideEffects,
		)
	case view.WasRead(&j.was) && view.LacksService(&j.was):
		j.replaceOnMKE()
	default:
		j.InOrder(
			j.checkGuards,
			j.checkJoin, j.checkPods, j.drain,
			j.stopImpostor, j.removeMember, j.stop, j.deleteRemains,
			j.handOverToMKE, j.uncordon,
		)
	}
}
