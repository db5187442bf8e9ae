package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

// bootTime is longer than a lock lasts.
const bootTime = time.Minute

// machineCare is what restarts and reboots do to a machine, and depend on.
type machineCare struct {
	maintenance []cluster.Maintenance
	// bootName, if set, is the hostname after the next boot.
	bootName string
	// patchedIn is the boot in which the operator's program last succeeded, counted from 1.
	patchedIn int
	// staysOff keeps the machine from coming back from a reboot.
	staysOff bool
	// brokenKubelet keeps the kubelet from reporting. Its Node then stays Ready for a while.
	brokenKubelet bool
}

func (m *fakeMachine) bootID() cluster.BootID {
	return cluster.BootID(fmt.Sprint(m.serial, "-", m.boots))
}

func (w *world) probeCare(m *fakeMachine, host *cluster.Host, readiness bool) {
	host.Boot = cluster.Boot{ID: m.bootID(), Hostname: m.bootName, HostnameFrom: "/etc/hostname"}
	host.Maintenance = slices.Clone(m.maintenance)
	if w.distribution == cluster.Kubeadm {
		host.Pod.Kubelet = cluster.Service{Init: cluster.Systemd, Active: m.active, Enabled: m.enabled}
	}
	serves := w.inQuorum(m) || m.kine != nil && m.served
	if readiness {
		host.Vitals.API = map[bool]cluster.Readiness{true: cluster.Ready, false: cluster.NotReady}[serves]
	}
	if readiness && serves && (m.workloads || w.distribution == cluster.Kubeadm) {
		host.Vitals.Node = &cluster.NodeStatus{Name: m.name, Ready: true, Current: !m.brokenKubelet}
	}
}

func (h *worldChanger) doRolling(o op.Op) error {
	switch o := o.(type) {
	case op.StopForProgram:
		return h.send("stop for the program", func(m *fakeMachine) {
			if m.active {
				h.judgeTakeDown(m)
			}
			m.maintenance = append(m.maintenance, o.Record)
			h.stop(m)
		})
	case op.RunProgram:
		return h.send("record the program's success", func(m *fakeMachine) {
			m.maintenance = append(m.maintenance, cluster.Maintenance{Of: o.Record.Of, DoneIn: m.bootID()})
		})
	case op.Reboot:
		return h.send("reboot", func(m *fakeMachine) {
			h.judgeTakeDown(m)
			h.judgeReboot(m)
			h.reboot(m)
		})
	default:
		return h.doForVitals(o)
	}
}

func (w *world) reboot(m *fakeMachine) {
	w.stop(m)
	m.poweredOff = true
	m.lock = hostLock{}
	w.when(func() bool { return !m.staysOff }, bootTime, func() {
		m.poweredOff = false
		m.boots++
		m.bootedAt = time.Now()
		if m.enabled {
			w.start(m)
		}
	})
}

// judgeTakeDown is for restart and reboot, which promise more than to keep quorum.
func (w *world) judgeTakeDown(m *fakeMachine) {
	w.judgeRestart(m)
	if w.inQuorum(m) && m.data.leader == m.data.member && len(m.data.etcdCluster.members) > 1 && w.hasMajority(m.data.etcdCluster, m, 0) {
		w.harm("takes %s down while it leads", m.name)
	}
}

func (w *world) judgeReboot(m *fakeMachine) {
	switch {
	case !m.enabled || m.bootName != "" && m.bootName != m.name:
		w.harm("reboots %s, which will not come back as it is", m.name)
	case (m.workloads || w.distribution == cluster.Kubeadm) && !m.drained:
		w.harm("reboots %s without a drain", m.name)
	}
}

var errProgram = errors.New("exit status 1")

// runProgram stands for the operator's program.
func (d worldDialer) runProgram(_ context.Context, call programCall) (err error) {
	h := d.hostAt(call.Address)
	time.Sleep(h.programTime)
	h.edit(func() {
		m := h.machine
		h.tell("the program runs for %s", call.Hostname)
		if m.active || !h.locked() && !h.cutOff[d.user] {
			h.harm("runs the program while %s is not stopped, or not locked", m.name)
		}
		if slices.ContainsFunc(m.maintenance, func(r cluster.Maintenance) bool { return r.Of == call.Record.Of && r.DoneIn != "" }) {
			h.harm("runs the program again for %s, where it has succeeded", m.name)
		}
		if h.program != nil {
			err = h.program(m)
		}
		if err == nil {
			m.patchedIn = m.boots + 1
		}
	})
	return err
}

// unserved lists the machines that have not had all that a rolling play promises.
var patch = &Program{Program: plan.Program{Name: "patch", SHA256: "1"}}

func (w *world) unserved(request plan.Request) (names []string) {
	for _, m := range w.machines {
		boots := 0
		if request.AllowReboot {
			boots = 1
		}
		wrong := []bool{m.starts < 2, m.boots != boots, request.Program != nil && m.patchedIn != 1, m.drained}
		if slices.Contains(wrong, true) {
			names = append(names, m.name)
		}
	}
	return names
}

// withProgram names a program if the plan wants one.
func withProgram(plan *Plan, options ApplyOptions) ApplyOptions {
	if plan.CheckProgram(nil) != nil {
		options.WhileDown = patch
	}
	return options
}
