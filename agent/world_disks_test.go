package agent

import (
	"cmp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

// machineDisk is what can befall a machine's files, with its member's data still sound.
type machineDisk struct {
	// unmounted is the data on a disk that fstab lists, and that is not mounted.
	unmounted *memberData
	// newCA is set once k0s has made an etcd CA for a key that was missing.
	newCA bool
}

func (m *fakeMachine) etcdCA() cluster.Fingerprint {
	if m.newCA && m.ca != "" {
		return m.ca + cluster.Fingerprint("-anew-on-"+m.address)
	}
	return m.ca
}

func (w *world) loseCAKey(m *fakeMachine) {
	if m.of(w.real) && len(w.real.members) > 1 && !m.poweredOff {
		w.stop(m)
		m.newCA = true
		w.start(m)
	}
}

func (g generator) bootWithoutDisk(m *fakeMachine) {
	if m.of(g.real) && !g.isLastWithData(m) && !m.poweredOff {
		g.stop(m)
		m.unmounted, m.data, m.ca, m.newCA = m.data, nil, "", false
		g.start(m)
	}
}

func (m *fakeMachine) probeDisk(host *cluster.Host) {
	if m.unmounted != nil {
		host.Unmounted = []cluster.Mount{{Point: "/k0s", ListedIn: "/etc/fstab"}}
	}
	for name, public := range map[cluster.KeyName]cluster.Fingerprint{cluster.KubernetesCA: m.ca, cluster.EtcdCA: m.etcdCA()} {
		if public != "" {
			host.Shared.Keys = append(host.Shared.Keys, cluster.SharedKey{
				Name: name, File: string(name) + ".crt", KeyFile: string(name) + ".key",
				Public: []cluster.Fingerprint{public}, Private: cluster.Digest(public),
			})
		}
	}
	slices.SortFunc(host.Shared.Keys, func(a, b cluster.SharedKey) int { return cmp.Compare(a.Name, b.Name) })
}

func (h *worldChanger) syncKeys(o op.SyncKeys) error {
	return h.send("sync the keys", func(m *fakeMachine) {
		// Two controllers cannot show which is right, so there the operator has chosen.
		if donor := h.world.entry(o.From).machine; donor.ca != h.real.ca && h.realInSight() || donor.newCA || !m.isMember() || m.data.empty {
			h.harm("gives %s the keys of %s", m.name, donor.name)
		}
		h.judgeRestart(m)
		h.stop(m)
		// k0s issues its certificates anew under that CA.
		m.newCA, m.badTLS = false, false
		h.start(m)
	})
}

// judgeWrite is for every change to a machine.
func (w *world) judgeWrite(m *fakeMachine, what string) {
	for _, harmful := range []string{"restart", "join", "set aside", "save a new member", "place", "restore", "sync"} {
		if m.unmounted != nil && strings.HasPrefix(what, harmful) {
			w.harm("does %q on %s, whose disk is not mounted", harmful, m.name)
		}
	}
}

// judgeGivingUp is for a finding about a voter whose data is sound.
func (w *world) judgeGivingUp(m *fakeMachine, f plan.Finding) {
	waits := m.unmounted != nil && m.unmounted.etcdCluster == w.real && w.real.member(m.unmounted.member) != nil
	givesUp := f.Code == "member-ghost" || strings.Contains(f.Command, " rejoin ") || strings.Contains(f.Command, " remove-member ")
	// A member that was asked to leave is to go anyway.
	if o := w.real.object(m.name); o != nil && o.Leave || !slices.Contains(w.inSight(), m) {
		return
	}
	if givesUp && (waits || m.newCA && m.of(w.real)) {
		w.harm("gives %s up with %s, though its data is sound", m.name, f.Code)
	}
}
