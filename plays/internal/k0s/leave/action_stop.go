package leave

import (
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// Unit is k0s's service.
var Unit = etcd.Unit{
	Program: "k0s", Service: op.K0sService,
	Impact: engine.Impact{
		Takes: 20 * time.Second, Stops: true,
		Pods: "the kubelet stops, and Kubernetes moves any pods that are left after five minutes",
	},
}

func init() {
	Part.AddRule(etcd.ActionStop, Unit.StopRule(judgeStop, noWork).AlsoNeeding(etcd.HostMayBeUnlisted))
}

func noWork(*engine.State, plan.Step) cluster.Work { return "" }

func judgeStop(s *engine.State, step plan.Step) plan.Decision {
	if d := RunsWithoutMember(s, step); !d.Goes() {
		return d
	}
	return CanBeStopped(s, s.Host(step.Host), false)
}

// RunsWithoutMember permits a stop only if a quorum confirms that the host has no member.
// With two voters, stopping one before it is removed would lose quorum for good.
func RunsWithoutMember(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch m := s.MemberOn(h); {
	case h == nil:
		return engine.Skip("%s is no longer in the inventory; stop k0s there by hand", step.Host)
	case h.Failure != nil:
		return engine.OutOfReach("%s is out of reach; stop k0s there by hand", step.Host).MayClear()
	case !s.Confirmed:
		return engine.Refuse(plan.RefusedQuorum, "refusing to stop k0s on %s: no quorum confirms that it is not a member", h.ID).
			Remedy(engine.RestoreQuorum).MayClear()
	case m != nil:
		return engine.Skip("%s now belongs to the live member %s", h.ID, m)
	case Unit.PendingStop(s, step) == "":
		return engine.Done("k0s is stopped there already")
	case s.PossibleMember(h) != nil:
		return engine.Refuse(plan.RefusedLiveMember, "refusing to stop k0s on %s: its etcd may be the member %s",
			view.NameOf(h), s.PossibleMember(h)).Remedy(engine.SeeAudit).MayClear()
	}
	return engine.Go()
}

// CanBeStopped skips a host that does not have this cluster's data, unless the host is to join.
func CanBeStopped(s *engine.State, h *cluster.Host, isToJoin bool) plan.Decision {
	switch {
	case !s.HasData(h) && !isToJoin:
		return engine.Skip("%s no longer has this cluster's data; k0s is left running there", h.ID)
	case h.Service.Init == "":
		return engine.OutOfReach("neither systemd nor OpenRC has a k0scontroller service on %s; stop k0s there by hand", h.ID)
	case h.Etcd.Running && view.OwnID(h) == 0 && s.First(func(m *view.Member) bool { return m.Host == nil && m.Connected }) != nil:
		return engine.OutOfReach("an etcd runs on %s, and may be the live member whose host is unknown", h.ID).MayClear()
	}
	return engine.Go()
}
