package agent

import (
	"context"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

const spare = "192.0.2.50"

// addSpare lists an empty machine.
func (w *world) addSpare(name string) *fakeMachine {
	m := &fakeMachine{name: name, address: spare, site: w.machines[0].site, serial: 100 + len(w.machines), reset: true, noBinary: true}
	w.machines = append(w.machines, m)
	w.entries = append(w.entries, &entry{address: spare, machine: m})
	return m
}

// reinstall gives a machine an empty disk.
func (w *world) reinstall(m *fakeMachine) {
	w.stop(m)
	alone := m.alone
	*m = fakeMachine{name: m.name, address: m.address, site: m.site, serial: m.serial, boots: m.boots + 1, reset: true, noBinary: true}
	m.alone = alone
}

func (h worldHost) Setup(_ context.Context, host cluster.Host) cluster.Host {
	h.enter()
	defer h.leave()
	m := h.machine
	host.Setup = &cluster.Setup{Arch: "x86_64", Init: cluster.Systemd}
	if len(h.workers) > 0 {
		host.Setup.Keys.CA = m.ca
	}
	if !m.noBinary {
		host.Setup.Binary = "k0s"
		host.Setup.BinarySize = 1
		host.Setup.Version = h.version
	}
	if m.newBinary != "" {
		host.Setup.Version = m.newBinary
	}
	if !m.reset {
		host.Setup.Settings = []cluster.Setting{{Path: op.PeerAddressSetting, Value: m.address}}
	}
	return host
}

func (h *worldChanger) doInstall(o op.Op) error {
	switch o := o.(type) {
	case op.CopyBinary:
		return h.send("copy k0s", func(m *fakeMachine) {
			if m.isMember() {
				h.harm("replaces the binary of %s, a member", m.name)
			}
			m.noBinary = false
			m.newBinary = h.world.entry(o.From).machine.newBinary
		})
	case op.InstallService:
		return h.send("install the service", func(m *fakeMachine) {
			peer := &fakeMachine{}
			if o.Snapshot == nil {
				peer = h.world.entry(o.From).machine
			}
			if !m.reset || m.noBinary || o.PeerAddress != m.address || o.Snapshot == nil && !peer.of(h.real) && h.realInSight() {
				h.harm("installs k0s on %s over a service, without a binary, at another address or from another cluster", m.name)
			}
			m.reset = false
			m.tokenFile = o.TokenFile != ""
			m.enabled = true
			m.workloads = peer.workloads
			m.badConfig = peer.badConfig
		})
	default:
		return h.doRolling(o)
	}
}

func installDrills() []drill {
	replaceFirst := plan.Request{Play: plan.ReplaceMember, MemberArg: "node-1"}
	return []drill{{
		name: "add-member", voters: []int{3, 2, 4}, steps: 9, changes: 7, newMember: true,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.addSpare("spare")
			return plan.Request{Play: plan.AddMember, HostArg: spare}, 0
		},
	}, {
		name: "replace-member-elsewhere", voters: []int{3, 4, 5}, steps: 14, changes: 12, newMember: true,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.stop(w.machines[0])
			w.machines[0].poweredOff = true
			w.addSpare("node-1")
			return replaceFirst, w.firstMember()
		},
	}, {
		name: "replace-member-that-is-stopped", voters: []int{3, 4}, steps: 15, changes: 13, newMember: true,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.stop(w.machines[0])
			w.addSpare("spare")
			return replaceFirst, w.firstMember()
		},
	}, {
		name: "replace-member-in-place", voters: []int{3, 4, 5}, steps: 14, changes: 12, newMember: true,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			dead := w.firstMember()
			w.reinstall(w.machines[0])
			return replaceFirst, dead
		},
	}, {
		name: "rejoin-after-reset", voters: []int{3, 4}, steps: 14, changes: 11, newMember: true,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			dead := w.firstMember()
			w.reinstall(w.machines[0])
			w.machines[0].noBinary = false
			return plan.Request{Play: plan.Rejoin, MemberArg: w.machines[0].address}, dead
		},
	}}
}
