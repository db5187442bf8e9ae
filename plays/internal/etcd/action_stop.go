package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionStop stops and disables the service that runs a host's etcd. Each distribution has its own guard for it.
const ActionStop plan.Action = "stop-service"

// A Unit is the service through which a distribution starts etcd.
type Unit struct {
	// Program is what the service runs, as a sentence names it.
	Program string
	Service func(*cluster.Host) op.Service
	// Pods is set where etcd is a static pod, which outlives its kubelet.
	Pods func(*cluster.Host) op.RestartPods
	// Impact is that of a stop.
	Impact engine.Impact
}

// StopRule stops and disables the service.
// work names the part of the plan that is to bring the host back, and is empty if the host stays stopped.
func (u Unit) StopRule(judge engine.Guard, work func(*engine.State, plan.Step) cluster.Work) engine.Rule {
	return engine.Rule{
		Judge: judge,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			service := view.ServiceOf(h)
			stop := op.Stop{Service: u.Service(h), Stopped: !service.Active, Disabled: !service.Enabled, For: work(s, step)}
			if u.Pods != nil {
				stop.Pods = new(op.EndPods(u.Pods(h)))
			}
			return stop
		},
		Pending: u.PendingStop,
		Project: ProjectStop,
		Effect:  engine.Says(u.Program + " is stopped, and will not start at boot"),
		Impact:  u.Impact,
	}
}

// PendingStop is empty once the service is stopped and disabled on the step's host.
func (u Unit) PendingStop(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	if !view.WasRead(h) {
		return fmt.Sprintf("%s cannot be read", step.Host)
	}
	switch service := view.ServiceOf(h); {
	case service.Unread:
		return "systemd does not report the state of the service"
	case service.Active || service.Init == "" && h.Etcd.Running:
		return u.Program + " is still active"
	case service.Enabled:
		return u.Program + " is stopped, but would start at the next boot"
	case h.Pod.Runs:
		return "a static pod of the control plane still runs"
	}
	return ""
}

// PendingFence is like [Unit.PendingStop], but also waits until no etcd runs on the host.
func (u Unit) PendingFence(s *engine.State, step plan.Step) string {
	if pending := u.PendingStop(s, step); pending != "" || !s.Host(step.Host).Etcd.Running {
		return pending
	}
	return "an etcd still runs there, though " + u.Program + " has stopped; end it by hand"
}

// IsFenced reports whether no etcd runs on h, and none would start at its next boot.
// It is false for a control plane that muster cannot audit.
func IsFenced(h *cluster.Host) bool {
	service := view.ServiceOf(h)
	return !h.Etcd.Running && !h.Pod.Runs && !service.Active && !service.Enabled && !service.Unread && h.Unaudited == ""
}

// Resume returns the operation that enables and starts the service again.
func (u Unit) Resume(h *cluster.Host) op.Resume {
	service := u.Service(h)
	// A unit of etcd counts as started only once its member serves, and the step waits for that itself.
	service.NoBlock = h.Distribution == cluster.PlainEtcd
	return op.Resume{Service: service, Enabled: view.ServiceOf(h).Enabled}
}

// ProjectStop makes the step's host look stopped and disabled.
func ProjectStop(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	service := view.ServiceOf(h)
	*service = cluster.Service{Name: service.Name, Init: service.Init}
	h.Pod.Runs = false
	projectExit(h)
}
