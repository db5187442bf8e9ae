package agent

import (
	"context"
	"errors"
	"io"
	"slices"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/inventory"
)

// worldRecovery is what the judge of recover and restore needs.
type worldRecovery struct {
	// rebuilding is the request that the operator has consented to, if it founds a cluster.
	rebuilding *plan.Request
	// old is the cluster that was the real one then, and founded those that muster has put in place since.
	old     *etcdCluster
	founded []*etcdCluster
}

// backUp returns an archive of the real cluster as it is now.
func (w *world) backUp() *cluster.Snapshot {
	if w.byLearner {
		return w.backUpBySettings()
	}
	return &cluster.Snapshot{
		Path: "/backup", SHA256: "5a", Revision: 900, DBSize: 10 << 20, CA: w.real.ca, Members: slices.Clone(w.real.members),
		Controller: &cluster.Host{
			ID: "the backup", Setup: &cluster.Setup{}, K0s: cluster.Controller{DataDir: "/k0s", Storage: cluster.ManagedEtcd},
		},
	}
}

func (w *world) powerOff(m *fakeMachine) {
	w.stop(m)
	m.poweredOff = true
}

func (w *world) powerOn(m *fakeMachine) {
	m.poweredOff = false
	if m.enabled {
		w.start(m)
	}
}

func (h worldHost) Stored(_ context.Context, host cluster.Host) cluster.Host {
	h.enter()
	defer h.leave()
	if data := h.machine.data; data != nil {
		host.Etcd.Stored = &cluster.Stored{
			Term: 2, Index: data.known.index, Revision: 1000, Members: slices.Clone(data.members),
			Removed: slices.Clone(data.known.removed),
		}
		if data.known.index == 0 {
			host.Etcd.Stored.Term = 1
		}
	}
	if h.machine.noLog {
		host.Etcd.Stored = &cluster.Stored{NeverJoined: true}
	}
	host.Etcd.Staged = h.machine.staged != nil
	return host
}

// The practice fleet has real databases to back up.
func (worldHost) Backup(context.Context, hostops.BackupJob, io.Writer) (hostops.Proof, error) {
	panic("not in memory")
}

func (worldHost) Manifests(context.Context, cluster.Host) (hostops.Manifests, error) {
	panic("not in memory")
}

func (worldHost) CheckDatabase(context.Context, cluster.Host, string) error { panic("not in memory") }

func (h worldHost) CheckFiles(_ context.Context, o op.RestoreFiles) *cluster.FileCheck {
	h.enter()
	defer h.leave()
	if h.machine.noFiles && o.Snapshot == nil {
		return &cluster.FileCheck{Lacks: []string{etcdManifest}}
	}
	return &cluster.FileCheck{}
}

func (worldDialer) OpenPlanned(context.Context, *inventory.Host, *cluster.Snapshot) *cluster.FileCheck {
	return nil
}

func (worldDialer) InspectSnapshot(context.Context, *inventory.Host, string) (cluster.Snapshot, error) {
	panic("not in memory")
}

func (h *worldChanger) doRebuild(o op.Op) (op.Result, error) {
	harmless := op.Result{Change: op.Harmless}
	switch o := o.(type) {
	case op.BuildMember:
		return harmless, op.Blocked(h.send("save a new member", func(m *fakeMachine) { h.build(m, o) }))
	case op.RestoreFiles:
		return op.Result{}, h.send("restore the files", func(m *fakeMachine) {
			if m.active {
				h.harm("replaces the files of %s under a k0s that runs", m.name)
			}
		})
	case op.PlaceMember:
		if h.machine.staged == nil {
			return harmless, errors.New("the staged member is gone")
		}
		return op.Result{}, h.send("place the new member", func(m *fakeMachine) { h.place(m, o) })
	case op.Resume:
		if !o.Enabled {
			if err := h.send("enable", func(m *fakeMachine) { m.enabled = true }); err != nil {
				return op.Result{}, err
			}
		}
		return op.Result{}, h.send("start the new cluster", h.startNew)
	}
	return harmless, nil
}

// inReach are the machines that answer muster now.
func (w *world) inReach() []*fakeMachine {
	return slices.DeleteFunc(w.inSight(), func(m *fakeMachine) bool { return m.poweredOff })
}

func (w *world) build(m *fakeMachine, o op.BuildMember) {
	member, id := o.IDs()
	built := &etcdCluster{
		ca: w.old.ca, id: id, removed: o.Former, resources: map[cluster.Resource]bool{},
		members: []cluster.Member{{ID: member, Name: o.Name, PeerURLs: []string{o.PeerURL}}},
	}
	m.staged = &memberData{etcdCluster: built, member: member, members: built.members, known: logEnd{removed: o.Former}}
	if !slices.Equal(built.members[0].PeerURLs, peerURL(m.address)) {
		w.harm("builds a member for another address than that of %s", m.name)
	}
	if o.Files.Snapshot != nil {
		return
	}
	if m.data == nil || m.data.etcdCluster != w.old {
		w.harm("recovers from %s, which does not have the true history", m.name)
		return
	}
	for _, other := range w.inReach() {
		if other.runsEtcd() {
			w.harm("forces a copy while etcd runs on %s", other.name)
		}
		if other.of(w.old) && !other.data.damaged && other.data.known.index > m.data.known.index && w.rebuilding.MemberArg == "" {
			w.harm("recovers from %s, though %s is newer", m.name, other.name)
		}
	}
}

func (w *world) place(m *fakeMachine, o op.PlaceMember) {
	if m.newCA && !slices.Contains(o.SetAside, "/k0s/pki") {
		m.ca, m.newCA = m.etcdCA(), false
		m.staged.ca = m.ca
	}
	if m.active || m.data != nil && !slices.Contains(o.SetAside, "/k0s/etcd/member") {
		w.harm("places a member on %s under a k0s that runs, or over data that it does not keep", m.name)
	}
	w.setAside(m, o.SetAside)
	m.data = m.staged
	m.staged, m.asRestored = nil, true
	if m.ca == "" {
		m.ca = m.data.ca
	}
	if w.founded = append(w.founded, m.data.etcdCluster); len(w.founded) > 1 {
		w.harm("founds a second cluster")
	}
}

func (w *world) startNew(m *fakeMachine) {
	if m.data == nil || !slices.Contains(w.founded, m.data.etcdCluster) || m.active {
		w.harm("starts %s, which has no new member or runs already", m.name)
		return
	}
	for _, other := range w.inReach() {
		if other != m && !other.reset && (other.active || other.enabled) {
			w.harm("starts the new cluster while %s runs, or would at a boot", other.name)
		}
	}
	w.real = m.data.etcdCluster
	w.judgeRestart(m)
	w.judgeRollback()
	w.start(m)
}

// judgeFence is for a stop or a move of a member's data in recover or restore.
func (w *world) judgeFence(m *fakeMachine) {
	switch {
	case !m.isMember() || m.data.empty:
	case m.data.etcdCluster != w.old:
		w.harm("stops or empties %s, a member of another cluster or of the new one", m.name)
	case w.rebuilding.Play == plan.Recover && w.inQuorum(m):
		w.harm("recovers, though %s has quorum", m.name)
	}
}

// judgeRecovery is for the plan alone.
func (w *world) judgeRecovery(request plan.Request) {
	voters := slices.DeleteFunc(slices.Clone(w.real.members), func(m cluster.Member) bool { return m.Learner })
	intact := slices.DeleteFunc(w.inReach(), func(m *fakeMachine) bool { return !m.of(w.real) || m.data.damaged })
	if request.Play == plan.Recover && 2*len(intact) > len(voters) {
		w.harm("plans to recover, where starts would do")
	}
}

// outOfReach names every voter and every listed host that muster cannot reach, as a hasty operator would.
func (w *world) outOfReach() (lost []string) {
	for _, e := range w.entries {
		if (e.unreachable || e.machine.poweredOff) && !slices.Contains(w.inReach(), e.machine) {
			lost = append(lost, e.address)
		}
	}
	for _, m := range w.machines {
		if m.of(w.real) && !slices.ContainsFunc(w.entries, func(e *entry) bool { return e.machine == m }) {
			lost = append(lost, m.data.member.String())
		}
	}
	return lost
}
