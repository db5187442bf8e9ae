package agent

import (
	"errors"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/op"
)

// This file is kubeadm without Cluster API, and plain etcd. There a member's own settings say what it does without data.

type worldLearners struct {
	byLearner bool
	noTLS     bool
}

type machineSettings struct {
	// existing and initial are initial-cluster-state and initial-cluster.
	existing bool
	initial  string
	// noFiles is set once /etc/kubernetes is gone. noLog is set once etcd has left an empty database, and nothing else.
	noFiles, noLog bool
	// podsOutlive is set from a stop of the kubelet until its pods are ended.
	podsOutlive bool
	caughtUpAt  time.Time
	hasEtcdCopy bool
	work        cluster.Work
}

func (w *world) joinByLearners(distribution cluster.Distribution) {
	w.distribution, w.byLearner = distribution, true
}

// initialCluster is the list with which that machine could join.
func (h *etcdCluster) initialCluster(own *fakeMachine) string {
	var entries []string
	for _, m := range h.members {
		if m.PeerAddress() == own.address {
			m.Name = own.name
		}
		entries = append(entries, m.Name+"="+m.PeerURL())
	}
	return strings.Join(slices.Sorted(slices.Values(entries)), ",")
}

// startBySettings does what etcd does. It reads its initial settings only where it has no log.
func (w *world) startBySettings(m *fakeMachine) {
	switch {
	case m.noFiles || m.data != nil:
		m.crashed = m.noFiles || m.data.damaged
		// A boot starts the new cluster too, once muster has enabled its service.
		if m.data != nil && slices.Contains(w.founded, m.data.etcdCluster) {
			w.real = m.data.etcdCluster
		}
	case !m.existing:
		m.noLog = false
		w.found(m).empty = true
	default:
		m.crashed, m.noLog = true, true
	}
}

// settleLearner has a machine that keeps failing join, once its settings are right.
func (w *world) settleLearner(m *fakeMachine) {
	h := w.real
	if !w.byLearner || !m.active || m.cut || m.noFiles || m.ca != h.ca || !w.hasMajority(h, nil, 0) {
		return
	}
	i := slices.IndexFunc(h.members, func(member cluster.Member) bool { return !member.Started() && member.PeerAddress() == m.address })
	if m.data == nil && m.existing && i >= 0 && m.initial == h.initialCluster(m) {
		m.crashed, m.noLog, m.data = false, false, &memberData{etcdCluster: h, member: h.members[i].ID}
		m.caughtUpAt = time.Now().Add(2 * w.startTime)
	}
	if m.of(h) && m.runsEtcd() && h.member(m.data.member).Learner {
		m.served, h.member(m.data.member).Name = true, m.name
		m.data.members, m.data.known = slices.Clone(h.members), logEnd{h.index, slices.Clone(h.removed)}
	}
}

func (w *world) settingsOf(m *fakeMachine) cluster.EtcdSettings {
	return cluster.EtcdSettings{
		File: etcdManifest, InitialFile: etcdManifest, Name: m.name, PeerAddress: m.address, PeerURLs: peerURL(m.address),
		InitialCluster: m.initial, Existing: m.existing,
	}
}

func (w *world) probeSettings(m *fakeMachine, host *cluster.Host) {
	e := &host.Etcd
	e.HasData, e.NoLog, e.Settings = e.HasData || m.noLog, m.noLog, w.settingsOf(m)
	host.Pod.Runs = m.podsOutlive
	if m.work != "" {
		host.Unfinished = &cluster.Unfinished{Work: m.work}
	}
	if m.crashed && !m.noFiles {
		line := map[bool]string{true: "error validating peerURLs", false: "invalid database"}[m.noLog]
		host.Vitals.Exit = cluster.Exit{Program: "etcd", Line: line, Repeated: true}
	}
	if e.Status.MemberID != 0 {
		e.Status.AppliedIndex = map[bool]uint64{true: 1, false: 1000}[time.Now().Before(m.caughtUpAt)]
		if m.isMember() && m.data.etcdCluster.member(m.data.member).Learner {
			e.Members = nil
		}
	}
	if m.noFiles {
		e.Settings, host.Pod = cluster.EtcdSettings{}, cluster.Pod{Kubelet: host.Pod.Kubelet}
	}
	if w.distribution == cluster.PlainEtcd {
		host.Service = cluster.Service{Init: cluster.Systemd, Name: "etcd", Active: m.active, Enabled: m.enabled}
		host.Pod, host.Vitals.API = cluster.Pod{}, ""
	}
	if m.active {
		host.Pod.Kubelet.Start = "running"
	}
	if w.noTLS {
		e.CA, host.Shared, host.Vitals.Certificates = "", cluster.Shared{}, nil
	}
}

// backUpBySettings gives plain etcd a bare snapshot.
func (w *world) backUpBySettings() *cluster.Snapshot {
	file := &cluster.Snapshot{
		Path: "/backup", SHA256: "5a", Revision: 900, DBSize: 10 << 20, Distribution: w.distribution,
		Members: slices.Clone(w.real.members), Removed: slices.Clone(w.real.removed),
	}
	if model := w.machines[0]; w.distribution == cluster.Kubeadm {
		file.CA = w.real.ca
		file.Controller = &cluster.Host{
			ID: "the backup", Hostname: model.name, Setup: &cluster.Setup{}, Etcd: cluster.Etcd{DataDir: "/k0s/etcd", Settings: w.settingsOf(model)},
		}
	}
	return file
}

// loseData leaves the service to start again by itself.
func (w *world) loseData(m *fakeMachine) {
	w.stop(m)
	m.data = nil
	w.start(m)
}

// joinAnew gives a member a new ID. `kubeadm upgrade` then writes a manifest that can found a cluster, as it does on every node.
func (w *world) joinAnew(m *fakeMachine) {
	if m.of(w.real) && w.inQuorum(m) && w.hasMajority(w.real, nil, m.data.member) {
		w.real.remove(m.data.member)
		w.join(m, w.real)
		m.existing, m.served = false, false
		w.settle()
	}
}

func (w *world) damage(m *fakeMachine) {
	w.stop(m)
	m.data.damaged = true
	w.start(m)
}

func (w *world) loseFiles(m *fakeMachine) {
	w.stop(m)
	m.noFiles, m.ca = true, ""
	w.start(m)
}

// doByLearner reports whether the operation is one that these distributions have, or do differently.
func (h *worldChanger) doByLearner(o op.Op, peers map[cluster.HostID]hostChanger) (result op.Result, isDone bool, err error) {
	if !h.byLearner {
		return result, false, nil
	}
	switch o := o.(type) {
	case op.CopyEtcd:
		return op.Result{Change: op.Harmless}, true, op.Blocked(h.send("save etcd's program", func(m *fakeMachine) { m.hasEtcdCopy = true }))
	case op.CheckRoom:
		h.edit(func() {
			for _, route := range o.Routes {
				if h.pathTo(h.world.entry(route.From).machine, route.URL).State == cluster.PathBlocked {
					err = op.Blocked(errors.New("the port is blocked"))
				}
			}
		})
		return op.Result{Change: op.Harmless}, true, err
	case op.BuildMember:
		if o.Files.Snapshot == nil && !h.machine.hasEtcdCopy {
			h.harm("applies the log of %s without its etcd", h.machine.name)
		}
		return result, false, nil
	case op.VerifyCluster:
		h.edit(func() {
			for _, id := range o.Hosts {
				h.world.entry(id).machine.work = ""
			}
		})
		return op.Result{Change: op.Harmless}, true, nil
	case op.Stop:
		return result, true, h.fence(o)
	case op.SetInitialCluster:
		return result, true, h.send("set the initial cluster "+o.Members, func(m *fakeMachine) {
			if m.existing = true; o.Members != "" {
				m.initial = o.Members
			}
		})
	case op.RestoreFiles:
		ca := h.old.ca
		if o.From != "" {
			ca = peers[o.From].(*worldChanger).machine.ca
		}
		result, err = h.sendIf(func(m *fakeMachine) bool { return m.noFiles || !o.KeepsPKI }, "restore the files",
			func(m *fakeMachine) { h.giveFiles(m, o, ca) })
		return result, true, err
	case op.AddLearner:
		return result, true, h.send("add a learner", func(m *fakeMachine) { h.addLearnerFor(m, o) })
	case op.PromoteLearner:
		return result, true, h.send("promote the learner", func(m *fakeMachine) { h.promote(m, o.ID) })
	case op.Resume:
		if h.machine.data != nil && len(h.machine.data.etcdCluster.members) == 1 {
			return result, false, nil
		}
		return result, true, h.startLearner(o)
	}
	return result, false, nil
}

func (h *worldChanger) fence(o op.Stop) error {
	h.edit(func() { h.machine.work = o.For })
	if o.Pods == nil {
		return h.stopService(o)
	}
	if !o.Stopped {
		if err := h.send("stop the kubelet", func(m *fakeMachine) { m.podsOutlive, m.active = m.runsEtcd(), false }); err != nil {
			return err
		}
	}
	o.Stopped = true
	if err := h.stopService(o); err != nil {
		return err
	}
	return h.send("end the pods", func(m *fakeMachine) {
		h.judgeStop(m)
		h.stop(m)
	})
}

func (w *world) giveFiles(m *fakeMachine, o op.RestoreFiles, ca cluster.Fingerprint) {
	if m.active || m.podsOutlive || o.Hostname != m.name || o.PeerAddress != m.address {
		w.harm("gives %s files under a kubelet that runs, or those of %s at %s", m.name, o.Hostname, o.PeerAddress)
	}
	m.noFiles, m.ca, m.existing = false, ca, true
}

func (w *world) addLearnerFor(through *fakeMachine, o op.AddLearner) {
	address := cluster.Member{PeerURLs: o.PeerURLs}.PeerAddress()
	taken := func(m cluster.Member) bool { return m.Learner || m.PeerAddress() == address }
	if !through.of(w.real) && w.realInSight() || !w.inQuorum(through) || slices.ContainsFunc(through.data.etcdCluster.members, taken) {
		w.harm("adds a learner to another cluster, without a quorum, or beside one that is there")
	}
	w.add(through.data.etcdCluster, address, true)
}

func (h *worldChanger) startLearner(o op.Resume) error {
	if !o.Enabled {
		if err := h.send("enable", func(m *fakeMachine) { m.enabled = true }); err != nil {
			return err
		}
	}
	return h.send("restart", func(m *fakeMachine) {
		if m.data == nil && !m.existing || m.data != nil && !m.of(h.real) {
			h.harm("starts %s, which founds a cluster or has old data", m.name)
		}
		h.judgeRestart(m)
		h.stop(m)
		h.start(m)
	})
}

func (w *world) promote(through *fakeMachine, id cluster.MemberID) {
	h := through.data.etcdCluster
	isReady := func(m *fakeMachine) bool {
		return m.of(h) && m.data.member == id && m.runsEtcd() && !time.Now().Before(m.caughtUpAt)
	}
	if !slices.ContainsFunc(w.machines, isReady) {
		w.harm("promotes %s, which does not run or has not caught up", id)
		return
	}
	h.member(id).Learner = false
}

// judgeEmptying holds the promise that no boot can make a host found a cluster, once muster has taken its data.
func (w *world) judgeEmptying(m *fakeMachine) {
	if w.byLearner && (!m.existing && !m.noFiles || m.enabled || m.active || m.podsOutlive) {
		w.harm("empties %s, which runs, or could found a cluster at its next start", m.name)
	}
}

// judgeOneWritable is for every change, once muster has founded a cluster.
func (w *world) judgeOneWritable() {
	writable := map[*etcdCluster]bool{}
	for _, m := range w.inReach() {
		if w.inQuorum(m) {
			writable[m.data.etcdCluster] = true
		}
	}
	if w.rebuilding != nil && len(w.founded) > 0 && writable[w.founded[0]] && len(writable) > 1 {
		w.harm("leaves two clusters in reach that take writes")
	}
}

// rebootEveryOther reboots all machines at once, after half of the kills.
func (w *world) rebootEveryOther(nth int) {
	if !w.byLearner || nth%2 == 0 {
		return
	}
	w.edit(func() {
		w.tell("every machine reboots")
		for _, m := range w.inReach() {
			w.stop(m)
			w.powerOn(m)
			m.lock = hostLock{}
		}
	})
	time.Sleep(3 * w.startTime)
}
