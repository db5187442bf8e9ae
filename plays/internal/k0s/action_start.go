package k0s

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

// ActionStart starts k0s on a voter whose etcd is down.
const ActionStart spec.Action = "start-service"

func init() {
	rules.Add(ActionStart, engine.Rule{
		Judge: judgeStart,
		Op: func(s *engine.State, step spec.Step) op.Op {
			return op.Start{Restart: op.Restart{Service: op.K0sService(s.Host(step.Host))}}
		},
		Pending:        pendingStart,
		Project:        func(s *engine.State, step spec.Step) { s.Host(step.Host).Etcd.Running = true },
		Effect:         engine.Says("k0s is starting"),
		WhileContested: true,
		Needs:          validateHost,
		Impact:         engine.Impact{WayBack: "stop k0s there again"},
	})
}

// startingSeconds is how long a new k0s process gets to bring its etcd up
// before muster takes it for stuck and restarts it.
const startingSeconds = 30

// judgeStart lets through only a host that has this cluster's data and runs no
// etcd. Without data, a start could found a new cluster; with etcd running,
// it could take a vote away.
func judgeStart(s *engine.State, step spec.Step) engine.Decision {
	h := s.Host(step.Host)
	switch {
	case !view.WasRead(h):
		return engine.OutOfReach("%s is out of reach", step.Host).MayClear()
	case s.HasData(h) && h.Etcd.Running:
		return engine.Done("etcd runs there already")
	case s.NoMemberOn(h):
		return engine.Skip("%s is no longer a member", step.Host)
	case !slices.Contains(s.EtcdDown(), h):
		return engine.OutOfReach("%s has no voter's data to start from", step.Host)
	case !startMayHelp(h).Goes():
		// The other voters of the plan must still be started.
		return engine.OutOfReach("%v", startMayHelp(h).Refusal)
	case h.Service.Init == "":
		return engine.Refuse(spec.RefusedNoCure, "cannot start %s: neither systemd nor OpenRC has a k0scontroller service there",
			view.NameOf(h)).Remedy("start k0s there by hand")
	case pendingStart(s, step) == "" && h.Service.AgeSeconds < startingSeconds:
		return engine.Done("k0s has just been started there")
	}
	// With quorum, an upgrade may have stopped this host itself. Without, it is stuck anyway.
	if d := noUpgradeUnderWay(s); s.Confirmed && !d.Goes() {
		return d.Refusing("start %s", h.ID)
	}
	return nextStartIsValid(h).Refusing("start %s", h.ID)
}

// startMayHelp refuses only for faults that are seen to be there still. A flag that
// the log complains of may have been corrected since, and then a start is the cure.
func startMayHelp(h *cluster.Host) engine.Decision {
	switch cause := view.CauseOf(h); {
	case cause == view.DamagedData && h.Service.Active:
		return engine.Refuse(spec.RefusedNoCure, "no start helps %s, whose data is damaged", view.NameOf(h)).Remedy("have it rejoin")
	case cause == view.NoSpace && etcd.DiskIsFull(h):
		return engine.Refuse(spec.RefusedNoCure, "no start helps %s, whose disk is full", view.NameOf(h)).Remedy("free space there first")
	}
	return engine.Go()
}

func pendingStart(s *engine.State, step spec.Step) string {
	if h := s.Host(step.Host); h == nil || h.Service.Start == "" || h.Service.Start == step.Start {
		return "k0s has not started"
	}
	return ""
}
