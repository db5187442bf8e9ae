package plays

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/cluster"
)

// A world is the truth about a cluster. observe says what a probe would see of it.
type world struct {
	upgrade            cluster.UpgradeFacts
	savedWithoutTarget bool

	nodes          []*node
	objects        []cluster.Object
	leader         cluster.MemberID
	alarms         []cluster.Alarm
	apiDown        bool
	strayAPI       bool
	noCRD          bool
	mke3, mke4     bool
	earlier        []cluster.Progress
	settled        int
	listedBy       map[string]string
	autopilot      string
	autopilotMoved time.Time
	// logsRead is set if a silent host's log and the removals are read. A saved observation may lack both.
	logsRead bool
	// setupsRead is set if a listed host has no k0s, so that each host's Setup is read.
	setupsRead bool
	// filesRead is set if each host is asked how far its files go.
	filesRead bool

	// endpoints are those of a control plane whose etcd is external.
	endpoints []string

	platform   *cluster.Platform
	management *cluster.Management
}

// A node is a member, a host, or both.
type node struct {
	// stillVotes is set on a member that answers nothing new, and votes over its open connections.
	stillVotes bool

	cluster.Member
	host cluster.Host
	// listed: etcd has the member. unlisted: the inventory lacks the host.
	member, unlisted bool
	// setup has what events have changed of the host's Setup.
	setup cluster.Setup
	files nodeFiles
	// blinks: its etcd, which keeps crashing, is up at the moment of the probe.
	blinks       bool
	stopped, cut bool
	// hung: its etcd has a process, and answers nothing.
	hung bool
	// crashing: the service is active, and etcd exits at every start.
	crashing bool
	// database has the sizes and the version of etcd's status.
	database cluster.Status
	// lingers: etcd reports a connection to it, dead or alive, and muster has listened to that.
	lingers bool
	// alone: the host has founded a cluster of its own.
	alone   bool
	applied uint64
	// aliases are further entries of the inventory for the host.
	aliases []cluster.HostID
	// strayOf is the size of the other cluster that the host belongs to.
	strayOf int
}

func newWorld(voters int, version string) *world {
	w := &world{leader: 0xa1}
	for range voters {
		n := w.add(version)
		w.objects = append(w.objects, cluster.Object{Name: n.Name, MemberID: n.ID,
			PeerAddress: n.PeerAddress(), Joined: cluster.ConditionTrue})
	}
	return w
}

func (w *world) add(version string) *node {
	i := len(w.nodes) + 1
	name, address := fmt.Sprintf("cp-%d", i), fmt.Sprintf("192.0.2.%d", i)
	n := &node{
		Member: cluster.Member{ID: cluster.MemberID(0xa0 + i), Name: name, PeerURLs: []string{"https://" + address + ":2380"}},
		member: true, applied: 1000,
		host: cluster.Host{
			ID: cluster.HostID(fmt.Sprintf("h%d", i)), Address: address, Hostname: name,
			Distribution: cluster.K0s, Addresses: []string{address},
			Boot:    cluster.Boot{ID: "first", Hostname: name, HostnameFrom: "/etc/hostname"},
			Service: cluster.Service{Init: cluster.Systemd, Active: true, Enabled: true, Start: "first", AgeSeconds: 3600},
			K0s: cluster.Controller{
				Binary: "k0s", DataDir: "/k0s", Storage: cluster.ManagedEtcd, Version: version, DiskVersion: version, PeerAddress: address,
			},
			Etcd: cluster.Etcd{Access: cluster.AccessCurl, Endpoint: "https://127.0.0.1:2379", CAFile: "ca", CertFile: "crt",
				KeyFile: "key", CA: "ca1", DataDir: "/k0s/etcd", HasData: true},
		},
	}
	w.nodes = append(w.nodes, n)
	return n
}

func (n *node) alive() bool {
	return n.member && n.Started() && !n.stopped && !n.crashing && !n.hung && !n.alone && n.host.Etcd.HasData
}

func (w *world) members() (members []cluster.Member, quorum bool) {
	votes := 0
	for _, n := range w.nodes {
		if n.member {
			members = append(members, n.Member)
		}
		switch {
		case !n.member || n.Learner:
		case n.alive() && !n.cut, n.stillVotes:
			votes++
		default:
			votes--
		}
	}
	return members, votes > 0
}

func (w *world) observe() *cluster.Observation {
	obs := &cluster.Observation{Name: "edge", MKE3: w.mke3, MKE4: w.mke4, Earlier: w.earlier,
		SettledSeconds: w.settled, Management: w.management, ListedWorkers: len(w.upgrade.Workers)}
	if !w.savedWithoutTarget {
		obs.Upgrade = &w.upgrade
	}
	if w.endpoints != nil {
		return w.observeEndpoints(obs)
	}
	for _, n := range w.nodes {
		if n.unlisted {
			continue
		}
		h := w.probe(n)
		if w.filesRead {
			w.readFiles(n, &h)
		}
		if h.Etcd.Linearizable && (!n.alone || w.strayAPI) && obs.Objects.From == "" && !w.apiDown {
			obs.Objects = cluster.Listing{From: h.ID, Items: slices.Clone(w.objects),
				Unsupported: w.noCRD, OpenShift: w.platform, Autopilot: w.autopilot, AutopilotMoved: w.autopilotMoved}
		}
		obs.Hosts = append(obs.Hosts, h)
		for _, alias := range n.aliases {
			reached := *n
			reached.host.ID, reached.host.Address, reached.host.Failure = alias, string(alias), nil
			obs.Hosts = append(obs.Hosts, w.probe(&reached))
		}
	}
	return obs
}

func (w *world) probe(n *node) cluster.Host {
	h := n.host
	if h.Failure != nil {
		return cluster.Host{ID: h.ID, Address: h.Address, Failure: h.Failure}
	}
	if h.K0s.MemberList = w.listedBy; n.stopped {
		h.Service.Active, h.Service.Start, h.K0s.Version, h.K0s.PeerAddress = false, "", "", ""
	}
	h.K0s.Kine.Running = h.K0s.Storage == cluster.Kine && !n.stopped && !n.crashing
	if w.setupsRead {
		h.Setup = n.readSetup()
	}
	e := &h.Etcd
	if e.Running = n.alive() || n.alone && !n.stopped; !e.Running || e.Access == cluster.AccessNone {
		if w.logsRead && e.HasData {
			e.StoredID, e.StoredClusterID = n.ID, "c1"
		}
		if n.hung {
			e.Running, e.Problem = true, "timed out"
		}
		if n.blinks {
			e.Running, e.Problem = true, "connection refused"
		}
		return h
	}
	members, quorum := w.members()
	e.Status = n.database
	e.Status.ClusterID, e.Status.MemberID, e.Status.AppliedIndex, e.Status.Alarms = "c1", n.ID, n.applied, w.alarms
	switch {
	case n.alone:
		e.Members, e.Linearizable, e.Status.Leader = []cluster.Member{n.Member}, true, n.ID
		for i := 1; i < n.strayOf; i++ {
			e.Members = append(e.Members, cluster.Member{ID: cluster.MemberID(i), Name: "far",
				PeerURLs: []string{fmt.Sprintf("https://198.51.100.%d:2380", i)}})
		}
		if n.strayOf > 0 {
			e.Status.ClusterID = "c2"
		}
	case n.Learner:
		e.Status.Leader = w.leader
	case n.cut || !quorum:
		e.Members, e.Problem = members, "it has no leader"
	default:
		e.Members, e.Linearizable, e.Status.Leader = members, true, w.leader
		for _, peer := range w.nodes {
			alive := peer.alive() && !peer.cut
			talks := alive && (n.ID == w.leader || peer.ID == w.leader)
			e.Peers = append(e.Peers,
				cluster.Peer{ID: peer.ID, Connected: alive || peer.lingers, Idle: peer.lingers && !talks, PortOpen: peer.alone})
		}
	}
	if w.logsRead && e.Linearizable {
		e.Removed = map[cluster.MemberID]bool{}
		for _, other := range w.nodes {
			e.Removed[other.ID] = !other.member && !n.alone
		}
	}
	return h
}

func (w *world) object(name string) *cluster.Object {
	i := slices.IndexFunc(w.objects, func(o cluster.Object) bool { return o.Name == name })
	if i < 0 {
		i, w.objects = len(w.objects), append(w.objects, cluster.Object{Name: name})
	}
	return &w.objects[i]
}

func (w *world) dropObject(name string) {
	w.objects = slices.DeleteFunc(w.objects, func(o cluster.Object) bool { return o.Name == name })
}

// restart is what a start of k0s does: it takes the hostname, and writes its object.
func (w *world) restart(n *node) {
	n.stopped, n.Name = false, cmp.Or(n.host.K0s.MemberName, n.host.Hostname)
	n.host.Service.Start += "+"
	*w.object(strings.ToLower(n.Name)) = cluster.Object{
		Name: strings.ToLower(n.Name), MemberID: n.ID, PeerAddress: n.PeerAddress(), Joined: cluster.ConditionTrue,
	}
}

func (n *node) reset() {
	n.host = cluster.Host{ID: n.host.ID, Address: n.host.Address, Hostname: n.host.Hostname, Distribution: cluster.NoDistribution}
}
