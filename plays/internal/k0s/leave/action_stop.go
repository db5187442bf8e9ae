package leave

import (
	"fmt"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// ActionStop stops k0s on a host whose member has left, and keeps it from starting at boot.
const ActionStop plan.Action = "stop-service"

func init() {
	Part.AddRule(ActionStop, StopRule(judgeStop, noWork).AlsoNeeding(etcd.HostMayBeUnlisted))
}

func noWork(*engine.State, plan.Step) cluster.Work { return "" }

// StopRule stops and disables k0s. work says what the same plan is to bring the host back by, or is empty.
func StopRule(judge engine.Guard, work func(*engine.State, plan.Step) cluster.Work) engine.Rule {
	return engine.Rule{
		Judge: judge,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.Stop{Service: op.K0sService(h), Stopped: !h.Service.Active, Disabled: !h.Service.Enabled, For: work(s, step)}
		},
		Pending: PendingStop,
		Project: ProjectStop,
		Effect:  engine.Says("k0s is stopped, and will not start at boot"),
		Impact: engine.Impact{
			Takes: 20 * time.Second, Stops: true,
			Pods: "the kubelet stops, and Kubernetes moves any pods that are left after five minutes",
		},
	}
}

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
	case PendingStop(s, step) == "":
		return engine.Done("k0s is stopped there already")
	case s.PossibleMember(h) != nil:
		return engine.Refuse(plan.RefusedLiveMember, "refusing to stop k0s on %s: its etcd may be the member %s",
			view.NameOf(h), s.PossibleMember(h)).Remedy(engine.SeeAudit).MayClear()
	}
	return engine.Go()
}

// CanBeStopped leaves a host alone that does not have this cluster's data, unless it is to join.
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

// PendingStop is empty once k0s is stopped and disabled on the step's host.
func PendingStop(s *engine.State, step plan.Step) string {
	switch h := s.Host(step.Host); {
	case !view.WasRead(h):
		return fmt.Sprintf("%s cannot be read", step.Host)
	case h.Service.Unread:
		return "systemd does not report the state of the service"
	case h.Service.Active || h.Service.Init == "" && h.Etcd.Running:
		return "k0s is still active"
	case h.Service.Enabled:
		return "k0s is stopped, but would start at the next boot"
	}
	return ""
}

// ProjectStop makes the step's host look stopped and disabled.
func ProjectStop(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	h.Service = cluster.Service{Init: h.Service.Init}
	etcd.ProjectExit(h)
}
