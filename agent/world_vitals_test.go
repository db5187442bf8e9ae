package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
)

const worldQuota = 2 << 30

// machineVitals are a machine's certificates and its database file.
type machineVitals struct {
	// certsEnd is the date on disk, and certsLoaded the one that it had at the last start. Zero is far away.
	certsEnd, certsLoaded time.Time
	// freePages is what a defragmentation gives back.
	freePages int64
	// exitsWith has etcd end at every start, with that line.
	exitsWith string
	leftovers []cluster.Leftover
}

// clusterSpace is what all members' databases hold.
type clusterSpace struct {
	history int64
	alarms  []cluster.Alarm
}

func (m *fakeMachine) expired() bool { return !m.certsEnd.IsZero() && time.Now().After(m.certsEnd) }

func (w *world) probeVitals(m *fakeMachine, host *cluster.Host, served bool) {
	now := time.Now()
	host.Vitals = cluster.Vitals{
		Time: now, Offset: &cluster.ClockOffset{}, FileSystems: []cluster.FileSystem{{Mount: "/", Size: 100 << 30, Free: 50 << 30}},
		OldCertsLoaded: w.distribution == cluster.Kubeadm && !m.certsLoaded.Equal(m.certsEnd),
	}
	host.Leftovers = slices.Clone(m.leftovers)
	if m.runsEtcd() {
		host.Vitals.Process.Start = cluster.StartID(fmt.Sprint(m.starts))
	}
	if m.crashed && m.exitsWith != "" {
		host.Vitals.Exit = cluster.Exit{Program: "etcd", Line: m.exitsWith, Repeated: true}
	}
	end := cmp.Or(m.certsEnd, now.AddDate(1, 0, 0))
	for _, use := range []cluster.CertUse{cluster.CertEtcdServer, cluster.CertEtcdPeer, cluster.CertAPIServer} {
		c := cluster.Certificate{File: string(use) + ".crt", Use: use, NotAfter: end, Issuer: "etcd-ca", Renewable: true}
		if served && host.Etcd.Linearizable {
			c.ServedUntil = end
		}
		host.Vitals.Certificates = append(host.Vitals.Certificates, c)
	}
	if status := &host.Etcd.Status; status.MemberID != 0 {
		status.DBSizeInUse = 10<<20 + m.data.history
		status.DBSize = status.DBSizeInUse + m.freePages
		status.DBQuota = worldQuota
		status.Alarms = slices.Clone(m.data.alarms)
		status.Revision = 1000
		if m.data.history == 0 {
			status.CompactRevision = status.Revision
		}
	}
}

func (w *world) endCertsIn(d time.Duration) {
	for _, m := range w.machines {
		m.certsEnd = time.Now().Add(d)
		m.certsLoaded = m.certsEnd
	}
}

func (w *world) fillDatabase() {
	w.real.history = worldQuota
	w.real.alarms = []cluster.Alarm{{Kind: cluster.AlarmNoSpace, Member: w.firstMember()}}
}

func (h *worldChanger) doForVitals(o op.Op) error {
	renew := func(m *fakeMachine) { m.certsEnd = time.Now().AddDate(1, 0, 0) }
	restart := func(m *fakeMachine) {
		h.judgeRestart(m)
		h.stop(m)
		m.certsLoaded = m.certsEnd
		h.start(m)
	}
	switch o.(type) {
	case op.RenewByRestart:
		return h.send("restart", func(m *fakeMachine) {
			renew(m)
			restart(m)
		})
	case op.RenewByKubeadm:
		return h.send("renew the certificates", renew)
	case op.RestartPods:
		return h.send("restart the pods", restart)
	case op.Compact:
		return h.send("compact", func(m *fakeMachine) {
			for _, other := range h.machines {
				other.freePages += m.data.history
			}
			m.data.history = 0
		})
	case op.Defragment:
		return h.send("defragment", func(m *fakeMachine) {
			if !h.hasMajority(h.real, m, 0) && !h.mayLoseQuorum {
				h.harm("pauses %s, without which there is no majority", m.name)
			}
			m.freePages = 0
		})
	case op.Disarm:
		return h.send("disarm", func(m *fakeMachine) {
			if slices.ContainsFunc(h.machines, func(other *fakeMachine) bool { return other.freePages >= worldQuota }) {
				h.harm("disarms the alarm while a database is over its quota")
			}
			m.data.alarms = nil
		})
	default:
		return h.doOnPlatform(o)
	}
}

func (h *worldChanger) testWrite() (op.Result, error) {
	h.enter()
	defer h.leave()
	if len(h.machine.data.alarms) > 0 {
		h.harm("tests a write before the alarm is gone")
	}
	return op.Result{Change: op.Harmless}, h.checkLock()
}

// The practice fleet has real databases to hash, and real files to redact.
func (worldHost) Watch(context.Context, cluster.Host, time.Duration) cluster.Deep {
	panic("not in memory")
}
func (worldHost) Contents(context.Context, cluster.Host) *cluster.Contents { return nil }
func (worldHost) Hash(context.Context, cluster.Host, int64) cluster.Hash   { panic("not in memory") }
func (worldHost) Evidence(context.Context) (map[string]string, *cluster.Failure) {
	panic("not in memory")
}
