package objects

import (
	"fmt"
	"slices"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

func init() {
	Part.AddRule(plan.ActionRestart, engine.Rule{
		Judge: judgeRestart,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.Restart{Service: op.K0sService(s.Host(step.Host))}
		},
		Pending: pendingRestart,
		Failed:  etcd.FailedStart,
		Project: func(s *engine.State, step plan.Step) { ProjectOwn(s, s.Member(step.MemberID)) },
		Note:    etcd.ChangesMadeLive,
		Effect:  engine.Says("the member is healthy, and its object reads Joined with the right ID"),
		Within:  op.Startup,
		Needs:   etcd.NeedsValidation,
		Impact:  controller.RestartImpact,
	})
}

func judgeRestart(s *engine.State, step plan.Step) plan.Decision {
	m := s.Member(step.MemberID)
	h := s.Host(step.Host)
	switch {
	case m == nil && s.Confirmed && !slices.Contains(step.Before.IDs(), step.MemberID):
		return engine.Skip("%s has left since", step.MemberID)
	case m == nil || !s.HasData(h) || m.Host != h:
		return engine.Refuse(plan.RefusedUnseen, "refusing to restart %s: it was not found on %s", step.MemberID, step.Host).
			Remedy("let muster reach that host, or make a new plan").MayClear()
	case h.Service.Start != step.Start && pendingRestart(s, step) == "":
		return engine.Done("k0s has been restarted since the plan was made, and its object is right")
	case h.Service.Start != step.Start:
		// This may be our own restart, from a run that was killed. It is never repeated.
		return engine.Refuse(plan.RefusedNoCure,
			"refusing to restart %s again: k0s there has been stopped or restarted since the plan was made, and %s",
			m, pendingRestart(s, step)).Remedy("look at the k0scontroller log there, then make a new plan").MayClearAfterStart()
	case s.APIAnswered() && Code(s, m) == "":
		return engine.Skip("the object of %s is right already", m)
	}
	return mayRestart(s, m, step.Outage)
}

// mayRestart runs every guard on the restart of a healthy voter.
func mayRestart(s *engine.State, m *view.Member, allowOutage bool) plan.Decision {
	for _, guard := range []func(*engine.State, *view.Member) plan.Decision{
		RestartCanBeChecked, NoLeaveIsPending, controller.RestartComesBack, restartCures,
		func(s *engine.State, m *view.Member) plan.Decision { return controller.PeersWouldAccept(s, m.Host) },
		func(s *engine.State, _ *view.Member) plan.Decision { return etcd.NoUpgradeUnderWay(s) },
	} {
		if d := guard(s, m); !d.Goes() {
			return d.Refusing("restart %s", m)
		}
	}
	return etcd.MayTakeDown(s, m, allowOutage).Refusing("restart %s", m)
}

// RestartCanBeChecked refuses a restart whose result muster could not confirm.
func RestartCanBeChecked(s *engine.State, m *view.Member) plan.Decision {
	switch {
	case !m.IsHealthy():
		return engine.Refuse(plan.RefusedUnseen, "it is not seen to be healthy").Remedy("%s", etcd.QuorumRemedy(s, 0)).MayClear()
	case !s.APIAnswered():
		return engine.Refuse(plan.RefusedUnseen, "the objects cannot be read, so a pending leave cannot be ruled out").
			Remedy("bring the Kubernetes API back first").MayClear()
	case m.Host.Service.Init == "" || m.Host.Service.Start == "":
		return engine.Refuse(plan.RefusedUnseen, "neither systemd nor OpenRC runs a k0scontroller service on %s", m.Host.ID).
			Remedy("restart k0s there by hand")
	case len(s.Alarms) > 0:
		return engine.Refuse(plan.RefusedAlarm, "etcd has raised %s, so k0s could not write its object", s.Alarms[0].Kind).
			Remedy("clear the alarm first")
	}
	return engine.Go()
}

// NoLeaveIsPending refuses a restart while an object asks any member to leave.
// A start cancels the member's own leave, and so hides a corrupted removal.
// A change of leader may trigger another member's leave while this voter is down, which would leave one of three voters.
func NoLeaveIsPending(s *engine.State, m *view.Member) plan.Decision {
	if s.AskedToLeave(m) {
		return engine.Refuse(plan.RefusedLeave, "it was asked to leave, and a restart would cancel that").
			Remedy("remove it with remove-member or, if it should stay, " + UnsetLeave)
	}
	leaves := PendingLeaves(s)
	if len(leaves) == 0 {
		return engine.Go()
	}
	o := leaves[0]
	leaver := s.Member(o.MemberID)
	d := engine.Refuse(plan.RefusedLeave, "object %s asks %s to leave, and k0s may do that while a voter is down", o.Name, leaver)
	if o.Name != leaver.ObjectName() {
		// A leftover under an old name is no reason to remove anyone.
		return d.Remedy(UnsetLeave)
	}
	return d.Remedy("first finish that with `%s`, or %s", s.Command(plan.Request{Play: plan.RemoveMember, Member: leaver.ID}), UnsetLeave)
}

func restartCures(s *engine.State, m *view.Member) plan.Decision {
	version := m.Host.K0s.Version
	o, exists := s.Object(m.ObjectName())
	namesake := func(c view.NamedController) bool { return c.Member != m && c.HasName(m.Name) }
	switch v := controller.VersionOf(version); {
	case slices.ContainsFunc(s.NamedControllers(), namesake):
		return engine.Refuse(plan.RefusedNoCure, "another controller has the same name, and each would write over the other's object").
			Remedy("rename one of them first")
	case exists && o.MemberID != m.ID && !v.RewritesID():
		return engine.Refuse(plan.RefusedNoCure, "k0s %s does not write its ID into an existing object", version).
			Remedy("delete the EtcdMember %s and run repair-cr again, or upgrade k0s to v1.30.10, v1.31.6 or later", o.Name)
	case view.MixedCase(m.Name) && !v.LowersObjectNames():
		return engine.Refuse(plan.RefusedNoCure, "k0s %s cannot write an object for a name with upper case", version).
			Remedy("upgrade k0s to v1.34.1 or later, or join the host again under a lower-case name")
	}
	return engine.Go()
}

func pendingRestart(s *engine.State, step plan.Step) string {
	m := s.Member(step.MemberID)
	switch {
	case !m.IsHealthy():
		return fmt.Sprintf("%s is not healthy", step.MemberID)
	case m.Host.Service.Start == step.Start:
		return "k0s has not restarted"
	case m.Host.K0s.Version == "":
		return "k0s has not finished starting"
	case !s.APIAnswered():
		return "the objects cannot be read"
	}
	_, fault := Fault(s, m)
	return fault
}
