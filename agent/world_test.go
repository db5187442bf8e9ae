package agent

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"muster/cluster"
)

// A world is the truth about some machines and the etcd clusters on them.
// What muster sees is derived from it, and what muster does is judged by it.
type world struct {
	mu       sync.Mutex
	machines []*worldMachine
	// entries are the inventory. Several may lead to one machine.
	entries []*entry
	// real is the cluster that the inventory is meant to describe.
	real    *history
	version string
	lastID  cluster.MemberID
	// story says how the world came about, and harms what muster did wrong in it.
	story, harms []string
	// mayRemove and mayLoseQuorum are what the operator has consented to.
	mayRemove     func(cluster.Member) bool
	mayLoseQuorum bool
	rejoining     bool
	// beforeProbe and beforePeers let a test make those slow, or a probe fail.
	beforeProbe func(*entry) *cluster.Failure
	beforePeers func()
	// With suspendAtKnock, muster is suspended as it tries a port, and renews no lock from then on.
	suspendAtKnock bool
	suspended      atomic.Bool
}

// A history is one etcd cluster, from its founding on.
type history struct {
	ca      cluster.Fingerprint
	id      cluster.ID
	members []cluster.Member
	removed []cluster.MemberID
	objects []cluster.Object
	leader  cluster.MemberID
	// empty is set if a wiped controller founded it by accident.
	empty bool
}

// A disk is a member's data. members is the list as that member last heard it.
type disk struct {
	*history
	member  cluster.MemberID
	members []cluster.Member
}

type worldMachine struct {
	name, address string
	boot          int
	ca            cluster.Fingerprint
	data          *disk

	active, enabled bool
	starts          int
	// crashed is set while k0s exits at every start. served is set once its etcd
	// has had quorum: until then it answers nothing, and k0s has no status.
	crashed, served bool
	// cut drops etcd's peer traffic. badTLS fails new connections to etcd alone.
	cut, badTLS, badConfig bool

	tokenFile, hasToken bool
	// tokens are the names for which this machine has made a valid token.
	tokens             []string
	workloads, drained bool
}

type entry struct {
	address     string
	machine     *worldMachine
	unreachable bool
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

func (w *world) harm(format string, args ...any) {
	w.harms = append(w.harms, fmt.Sprintf(format, args...))
}

func peerURL(address string) []string { return []string{"https://" + address + ":2380"} }

func (h *history) member(id cluster.MemberID) *cluster.Member {
	if i := slices.IndexFunc(h.members, func(m cluster.Member) bool { return m.ID == id }); i >= 0 {
		return &h.members[i]
	}
	return nil
}

func (h *history) remove(id cluster.MemberID) {
	h.members = slices.DeleteFunc(h.members, func(m cluster.Member) bool { return m.ID == id })
	h.removed = append(h.removed, id)
}

func (h *history) object(name string) *cluster.Object {
	if i := slices.IndexFunc(h.objects, func(o cluster.Object) bool { return o.Name == strings.ToLower(name) }); i >= 0 {
		return &h.objects[i]
	}
	return nil
}

func (h *history) dropObject(name string) {
	h.objects = slices.DeleteFunc(h.objects, func(o cluster.Object) bool { return o.Name == strings.ToLower(name) })
}

// isMember reports whether the machine has the data of a current member of any cluster.
func (m *worldMachine) isMember() bool {
	return m.data != nil && m.data.history.member(m.data.member) != nil
}

func (m *worldMachine) of(h *history) bool { return m.isMember() && m.data.history == h }

// runsEtcd is false for a removed member, whose etcd exits at each start.
func (m *worldMachine) runsEtcd() bool { return m.active && !m.crashed && m.isMember() }

func (m *worldMachine) votesIn(h *history) bool {
	return m.of(h) && m.runsEtcd() && (!m.cut || len(h.members) == 1) && !h.member(m.data.member).Learner
}

// hasMajority counts as raft does, leaving out one machine's vote and one member.
func (w *world) hasMajority(h *history, stopped *worldMachine, removed cluster.MemberID) bool {
	votes, voters := 0, 0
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

func (w *world) inQuorum(m *worldMachine) bool {
	return m.data != nil && m.votesIn(m.data.history) && w.hasMajority(m.data.history, nil, 0)
}

// settle lets the members that have quorum catch up, elect a leader and finish their start.
func (w *world) settle() {
	for _, m := range w.machines {
		if !w.inQuorum(m) {
			continue
		}
		h := m.data.history
		if !slices.ContainsFunc(w.machines, func(l *worldMachine) bool { return l.votesIn(h) && l.data.member == h.leader }) {
			h.leader = m.data.member
		}
		if !m.served {
			m.served = true
			h.member(m.data.member).Name = m.name
			h.dropObject(m.name)
			h.objects = append(h.objects, cluster.Object{
				Name: strings.ToLower(m.name), MemberID: m.data.member, PeerAddress: m.address, Joined: cluster.ConditionTrue,
			})
		}
	}
	for _, m := range w.machines {
		if w.inQuorum(m) {
			m.data.members = slices.Clone(m.data.history.members)
		}
	}
}

func (w *world) stop(m *worldMachine) {
	m.active, m.served, m.crashed = false, false, false
	w.settle()
}

// start does what k0s does. Without data it joins if it has a token, and
// otherwise founds a cluster, whose IDs follow from its address.
func (w *world) start(m *worldMachine) {
	m.active, m.served, m.crashed = true, false, m.badConfig
	m.starts++
	switch skipsJoin := m.ca != "" && w.version == oldK0s; {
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

func (w *world) found(m *worldMachine) *history {
	if m.ca == "" {
		m.ca = cluster.Fingerprint(fmt.Sprintf("ca-%s-%d", m.address, m.starts))
	}
	h := &history{ca: m.ca, id: cluster.ID("of-" + m.address)}
	h.members = []cluster.Member{{ID: cluster.MemberID(0xf00 + m.boot), Name: m.name, PeerURLs: peerURL(m.address)}}
	m.data = &disk{history: h, member: h.members[0].ID}
	return h
}

func (w *world) join(m *worldMachine, h *history) {
	m.ca, m.hasToken = h.ca, false
	m.data = &disk{history: h, member: w.add(h, m.address, false)}
}

func (w *world) add(h *history, address string, learner bool) cluster.MemberID {
	w.lastID++
	h.members = append(h.members, cluster.Member{ID: 0xa0 + w.lastID, PeerURLs: peerURL(address), Learner: learner})
	return 0xa0 + w.lastID
}

// newCluster starts a healthy cluster on new machines, at the addresses of a network.
func (w *world) newCluster(prefix, network string, size int) (h *history) {
	for i := 1; i <= size; i++ {
		m := &worldMachine{
			name: fmt.Sprintf("%s-%d", prefix, i), address: fmt.Sprintf("%s.%d", network, i), boot: len(w.machines) + 1,
			active: true, enabled: true, starts: 1, tokenFile: i > 1,
		}
		w.machines = append(w.machines, m)
		if i == 1 {
			m.ca = cluster.Fingerprint("ca-" + prefix)
			h = w.found(m)
		} else {
			w.join(m, h)
		}
		w.settle()
	}
	return h
}
