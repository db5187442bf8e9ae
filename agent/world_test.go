package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"muster/cluster"
	"muster/internal/op"
)

// A world is the truth about some machines and the etcd clusters on them.
// What muster sees is derived from it, and what muster does is judged by it.
type world struct {
	// recorded are the Kubernetes Events that muster has left.
	recorded []op.RecordEvent
	worldRecovery
	worldLearners
	worldUpgrade
	mu       sync.Mutex
	machines []*fakeMachine
	// entries are the inventory. Several may lead to one machine.
	entries []*entry
	// real is the cluster that the inventory is meant to describe.
	real         *etcdCluster
	distribution cluster.Distribution
	version      string
	lastID       cluster.MemberID
	// story says how the world came about, and harms what muster did wrong in it.
	story, harms []string
	// mayRemove and mayLoseQuorum are what the operator has consented to.
	mayRemove     func(cluster.Member) bool
	mayLoseQuorum bool
	rejoining     bool
	// beforeProbe and beforePeers let a test make those slow, or a probe fail.
	beforeProbe func(*entry) *cluster.Failure
	beforePeers func()
	// beforeOp may fail an operation. around stands between muster and each change:
	// it calls do to let the change happen, and returns what muster is to hear.
	beforeOp func(context.Context, op.Op) error
	around   func(c change, do func()) error
	// program, if set, is what the operator's program does to a machine. That takes programTime.
	program     func(*fakeMachine) error
	programTime time.Duration
	// changes are those that have happened, in order.
	changes []change
	// cutOff holds the users who reach nothing.
	cutOff map[string]bool
	// commandTime and startTime are how long a change and a start of etcd take.
	commandTime, startTime time.Duration
	events                 []worldEvent

	// platform is what OpenShift's API holds. Of it, Cluster API has only the Machines.
	platform cluster.Platform
	// With replacementSticks, a new machine's member stays a learner.
	replacementSticks bool
}

// A etcdCluster is one etcd cluster, from its founding on.
type etcdCluster struct {
	clusterSpace
	ca      cluster.Fingerprint
	id      cluster.ID
	members []cluster.Member
	removed []cluster.MemberID
	objects []cluster.Object
	// resources are the Leases and ControlNodes.
	resources map[cluster.Resource]bool
	leader    cluster.MemberID
	// index grows for as long as the cluster has quorum.
	index uint64
	// empty is set if a wiped controller founded it by accident.
	empty bool
}

// A memberData is what a member has on disk. members is the list as that member last heard it.
type memberData struct {
	*etcdCluster
	member  cluster.MemberID
	members []cluster.Member
	known   logEnd
	damaged bool
}

// A logEnd is how far a member has followed its cluster.
type logEnd struct {
	index   uint64
	removed []cluster.MemberID
}

type fakeMachine struct {
	machineVitals
	machineCare
	machineDisk
	machineSettings
	machineSite
	machineRelease
	name, address string
	// site tells machines apart that have the same private address.
	site          string
	serial, boots int
	// startedAt and bootedAt are those of the present start and boot.
	startedAt, bootedAt time.Time
	ca                  cluster.Fingerprint
	// staged is a new member that is not in place yet.
	data, staged *memberData

	active, enabled bool
	starts          int
	// crashed is set while k0s exits at every start. served is set once its etcd
	// has had quorum: until then it answers nothing, and k0s has no status.
	crashed, served bool
	// cut drops etcd's peer traffic. badTLS fails new connections to etcd alone.
	cut, badTLS, badConfig bool
	// firewalled admits only the connections that are open.
	firewalled bool

	// newBinary is the version of a k0s that the next start would run.
	newBinary string
	noBinary  bool

	tokenFile, hasToken bool
	// tokens are the names for which this machine has made a valid token.
	tokens             []string
	workloads, drained bool

	// A machine that is reset has no control plane. starting lasts from a start until etcd runs.
	poweredOff, reset, starting bool
	lock                        hostLock
	// files are those that muster has saved.
	files []string
	// These are for etcd as a static pod, and for the machine-config daemon.
	noManifest, forced bool
	drifted            []cluster.File
}

type entry struct {
	address     string
	machine     *fakeMachine
	unreachable bool
}

// A worldEvent happens once its time has come and the world is ready for it.
type worldEvent struct {
	due    time.Time
	ready  func() bool
	happen func()
}

func (w *world) when(ready func() bool, delay time.Duration, happen func()) {
	w.events = append(w.events, worldEvent{time.Now().Add(delay), ready, happen})
}

func (w *world) after(delay time.Duration, happen func()) {
	w.when(func() bool { return true }, delay, happen)
}

// enter locks the world and brings it up to date. Events wait for this, so the
// world needs no goroutine of its own.
func (w *world) enter() {
	w.mu.Lock()
	for {
		i := slices.IndexFunc(w.events, func(e worldEvent) bool { return !e.due.After(time.Now()) && e.ready() })
		if i < 0 {
			return
		}
		event := w.events[i]
		w.events = slices.Delete(w.events, i, i+1)
		event.happen()
		w.settle()
	}
}

func (w *world) leave() { w.mu.Unlock() }

// edit is for a test that changes the world while muster may be at work.
func (w *world) edit(f func()) {
	w.enter()
	defer w.leave()
	f()
	w.settle()
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

func (w *world) harm(format string, args ...any) {
	w.harms = append(w.harms, fmt.Sprintf(format, args...))
}

func peerURL(address string) []string { return []string{"https://" + address + ":2380"} }

func (h *etcdCluster) member(id cluster.MemberID) *cluster.Member {
	if i := slices.IndexFunc(h.members, func(m cluster.Member) bool { return m.ID == id }); i >= 0 {
		return &h.members[i]
	}
	return nil
}

func (h *etcdCluster) remove(id cluster.MemberID) {
	h.members = slices.DeleteFunc(h.members, func(m cluster.Member) bool { return m.ID == id })
	h.removed = append(h.removed, id)
}

func (h *etcdCluster) object(name string) *cluster.Object {
	if i := slices.IndexFunc(h.objects, func(o cluster.Object) bool { return o.Name == strings.ToLower(name) }); i >= 0 {
		return &h.objects[i]
	}
	return nil
}

func (h *etcdCluster) dropObject(name string) {
	h.objects = slices.DeleteFunc(h.objects, func(o cluster.Object) bool { return o.Name == strings.ToLower(name) })
}

// isMember reports whether the machine has the data of a current member of any cluster.
func (m *fakeMachine) isMember() bool {
	return m.data != nil && m.data.etcdCluster.member(m.data.member) != nil
}

func (m *fakeMachine) of(h *etcdCluster) bool { return m.isMember() && m.data.etcdCluster == h }

// runsEtcd is false for a removed member, whose etcd exits at each start.
func (m *fakeMachine) runsEtcd() bool {
	return (m.active || m.podsOutlive) && !m.crashed && !m.starting && m.isMember()
}

func (m *fakeMachine) votesIn(h *etcdCluster) bool {
	return m.of(h) && m.runsEtcd() && (!m.cut && !m.newCA || len(h.members) == 1) && !h.member(m.data.member).Learner
}

// hasMajority counts as raft does, leaving out one machine's vote and one member.
func (w *world) hasMajority(h *etcdCluster, stopped *fakeMachine, removed cluster.MemberID) bool {
	var votes, voters int
	for _, m := range h.members {
		if !m.Learner && m.ID != removed {
			voters++
		}
	}
	for _, m := range w.machines {
		if m != stopped && m.votesIn(h) && m.data.member != removed {
			votes++
		}
	}
	return 2*votes > voters
}

func (w *world) inQuorum(m *fakeMachine) bool {
	return m.data != nil && m.votesIn(m.data.etcdCluster) && w.hasMajority(m.data.etcdCluster, nil, 0)
}

// settle lets the members that have quorum catch up, elect a leader and finish their start.
func (w *world) settle() {
	for _, m := range w.machines {
		// The init system keeps starting a k0s that has failed to join.
		if m.crashed && !m.badConfig && m.binaryExit == "" && m.data == nil && m.hasToken && w.hasMajority(w.real, nil, 0) {
			m.crashed = false
			w.join(m, w.real)
		}
		w.settleLearner(m)
		if !w.inQuorum(m) {
			continue
		}
		h := m.data.etcdCluster
		if !slices.ContainsFunc(w.machines, func(l *fakeMachine) bool { return l.votesIn(h) && l.data.member == h.leader }) {
			h.leader = m.data.member
		}
		h.index++
		if !m.served {
			m.served = true
			h.member(m.data.member).Name = m.name
			h.resources[cluster.Resource{Kind: cluster.KindControlNode, Name: strings.ToLower(m.name)}] = true
			h.resources[cluster.Resource{Kind: cluster.KindLease, Name: "k0s-ctrl-" + strings.ToLower(m.name)}] = true
			h.dropObject(m.name)
			h.objects = append(h.objects, cluster.Object{
				Name: strings.ToLower(m.name), MemberID: m.data.member, PeerAddress: m.address, Joined: cluster.ConditionTrue,
			})
		}
	}
	for _, m := range w.machines {
		if w.inQuorum(m) {
			m.data.members = slices.Clone(m.data.etcdCluster.members)
			m.data.known = logEnd{m.data.index, slices.Clone(m.data.removed)}
		}
	}
}

func (w *world) stop(m *fakeMachine) {
	m.active, m.podsOutlive = false, false
	m.served = false
	m.crashed = false
	w.settle()
}

// start does what k0s does. Without data it joins if it has a token, and
// otherwise founds a cluster, whose IDs follow from its address.
func (w *world) start(m *fakeMachine) {
	m.active = true
	m.served = false
	if m.alone {
		// k0s issues its certificates at every start.
		m.exitsWith, m.runsAt, m.certsEnd = m.whyAloneFails(), m.address, time.Time{}
	}
	m.binaryExit = w.loadBinary(m)
	m.crashed = m.badConfig || m.exitsWith+m.binaryExit != ""
	m.starts++
	m.startedAt = time.Now()
	if m.kine != nil {
		w.startKine(m)
		return
	}
	if w.startTime > 0 {
		m.starting = true
		w.after(w.startTime, func() { m.starting = false })
	}
	switch skipsJoin := m.ca != "" && w.version == oldK0s; {
	case w.byLearner:
		w.startBySettings(m)
	case m.crashed || m.data != nil:
	case !m.tokenFile || skipsJoin:
		w.found(m).empty = true
	case m.hasToken && w.hasMajority(w.real, nil, 0):
		w.join(m, w.real)
	default:
		m.crashed = true
	}
	w.settle()
}

func (w *world) found(m *fakeMachine) *etcdCluster {
	if m.ca == "" {
		m.newCA = false
		m.ca = cluster.Fingerprint(fmt.Sprintf("ca-%s-%d", m.address, m.starts))
	}
	h := &etcdCluster{ca: m.ca, id: cluster.ID("of-" + m.address), resources: map[cluster.Resource]bool{}}
	h.members = []cluster.Member{{ID: cluster.MemberID(0xf00 + m.serial), Name: m.name, PeerURLs: peerURL(m.address)}}
	m.data = &memberData{etcdCluster: h, member: h.members[0].ID}
	return h
}

func (w *world) join(m *fakeMachine, h *etcdCluster) {
	m.ca, m.newCA = h.ca, m.newCA && m.ca != ""
	m.hasToken = false
	m.data = &memberData{etcdCluster: h, member: w.add(h, m.address, false)}
}

func (w *world) add(h *etcdCluster, address string, learner bool) cluster.MemberID {
	w.lastID++
	h.members = append(h.members, cluster.Member{ID: 0xa0 + w.lastID, PeerURLs: peerURL(address), Learner: learner})
	return 0xa0 + w.lastID
}

// newCluster starts a healthy cluster on new machines, at the addresses of a network.
func (w *world) newCluster(prefix, network string, size int) (h *etcdCluster) {
	for i := 1; i <= size; i++ {
		m := &fakeMachine{
			name: fmt.Sprintf("%s-%d", prefix, i), address: fmt.Sprintf("%s.%d", network, i),
			site: prefix, serial: len(w.machines) + 1,
			active: true, enabled: true, starts: 1, tokenFile: i > 1,
		}
		w.machines = append(w.machines, m)
		if i == 1 {
			m.ca = cluster.Fingerprint("ca-" + prefix)
			h = w.found(m)
		} else {
			w.join(m, h)
		}
		m.existing, m.initial = i > 1, h.initialCluster(m)
		w.settle()
	}
	return h
}
