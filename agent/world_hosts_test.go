package agent

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/hashicorp/go-hclog"

	"muster/cluster"
	"muster/internal/op"
	"muster/inventory"
)

// agentIn returns a user's agent, with the product's own limits, for worlds whose addresses differ.
func agentIn(user string, worlds ...*world) *Agent {
	d := worldDialer{user, worlds}
	return &Agent{
		dialer: d, program: d.runProgram, backUp: d.takeBackup, log: hclog.NewNullLogger(), slots: newSlots(64), timing: defaultTiming(0),
	}
}

func fleetOf(worlds ...*world) *inventory.Fleet {
	fleet := &inventory.Fleet{}
	for i, w := range worlds {
		c := inventory.Cluster{Name: fmt.Sprint("edge-", i+1)}
		for _, e := range w.entries {
			c.Hosts = append(c.Hosts, inventory.Host{Connection: inventory.Connection{Address: e.address}})
		}
		for _, e := range w.workers {
			c.Workers = append(c.Workers, inventory.Host{Connection: inventory.Connection{Address: e.address}, Worker: true})
		}
		if w.distribution == cluster.Kubeadm && !w.byLearner {
			c.Management = &inventory.Management{}
		}
		fleet.Clusters = append(fleet.Clusters, c)
	}
	return fleet
}

type worldDialer struct {
	user   string
	worlds []*world
}

func (d worldDialer) Reader(h inventory.Host, _ cluster.Distribution) hostReader {
	host := d.host(h)
	if host.machine.alone {
		return siteHost{host}
	}
	return host
}

func (d worldDialer) Changer(h inventory.Host, claim op.Claim) hostChanger {
	changer := &worldChanger{worldHost: d.host(h), claim: claim}
	if changer.machine.alone {
		return siteChanger{changer}
	}
	return changer
}

// Machines knows the first world only.
func (d worldDialer) Machines(context.Context, inventory.Management) *cluster.Management {
	w := d.worlds[0]
	w.enter()
	defer w.leave()
	if w.cutOff[d.user] {
		return &cluster.Management{Problem: errCutOff.Error()}
	}
	return &cluster.Management{Kubectl: []string{"kubectl"}, Read: true, Machines: slices.Clone(w.platform.Machines)}
}

func (worldDialer) Close() {}

func (d worldDialer) host(h inventory.Host) worldHost { return d.hostAt(h.ID()) }

func (d worldDialer) hostAt(address string) worldHost {
	for _, w := range d.worlds {
		if e := w.entry(cluster.HostID(address)); e != nil {
			return worldHost{world: w, entry: e, user: d.user}
		}
	}
	panic("no world has " + address)
}

func (w *world) entry(id cluster.HostID) *entry {
	for _, e := range slices.Concat(w.entries, w.workers) {
		if e.address == string(id) {
			return e
		}
	}
	return nil
}

// disconnect cuts a user off from the whole world, for good.
func (w *world) disconnect(user string) {
	w.edit(func() { w.cutOff[user] = true })
}

// A worldHost answers as a [hostops.Reader] would.
type worldHost struct {
	*world
	*entry
	user string
}

func (h worldHost) reachable() bool {
	return !h.unreachable && !h.machine.poweredOff && !h.cutOff[h.user]
}

func (h worldHost) Probe(_ context.Context, needs op.Needs) (cluster.Host, cluster.Listing) {
	host := cluster.Host{ID: cluster.HostID(h.address), Address: h.address}
	if h.beforeProbe != nil {
		host.Failure = h.beforeProbe(h.entry)
	}
	h.enter()
	defer h.leave()
	if !h.reachable() {
		host.Failure = &cluster.Failure{Cause: cluster.CauseRefused, Message: "connection refused"}
	}
	if host.Failure != nil {
		return host, cluster.Listing{}
	}
	m := h.machine
	host.Hostname = m.name
	host.Addresses = []string{m.address}
	host.Instance = cluster.Instance(fmt.Sprint(m.serial, m.name, m.boots))
	if m.reset || m.noFiles && needs.Expected == nil {
		host.Distribution = cluster.NoDistribution
		return host, cluster.Listing{}
	}
	host.Distribution = h.distribution
	host.Etcd = h.probeEtcd(m)
	if h.distribution == cluster.K0s {
		h.probeK0s(m, &host)
	} else {
		h.probePod(m, &host)
	}
	h.probeVitals(m, &host, slices.Contains(needs.Served, host.ID))
	h.probeCare(m, &host, needs.Readiness)
	m.probeDisk(&host)
	if h.distribution == cluster.K0s {
		h.probeRelease(m, &host)
	}
	if h.byLearner {
		h.probeSettings(m, &host)
	}
	if needs.Paths {
		h.probePaths(m, &host)
	}
	if needs.ObjectsFrom != host.ID || !host.Etcd.Linearizable {
		return host, cluster.Listing{}
	}
	return host, h.listing()
}

// Recheck sees what the real one does: a process that has changed, a member that commits nothing and, in its turn, the lists.
func (h worldHost) Recheck(ctx context.Context, earlier cluster.Host, itsTurn bool) (cluster.Host, cluster.Listing, bool) {
	var needs op.Needs
	if itsTurn {
		needs.ObjectsFrom = earlier.ID
	}
	now, listing := h.Probe(ctx, needs)
	sameMembers := !itsTurn || reflect.DeepEqual(now.Etcd.Members, earlier.Etcd.Members)
	return earlier, listing, now.Etcd.Linearizable && now.Service.Start == earlier.Service.Start && sameMembers
}

func (w *world) probeK0s(m *fakeMachine, host *cluster.Host) {
	host.Service = cluster.Service{Init: cluster.Systemd, Active: m.active, Enabled: m.enabled}
	host.K0s = cluster.Controller{
		Binary: "k0s", DataDir: "/k0s", Storage: cluster.ManagedEtcd, DiskVersion: w.version, Tokens: slices.Clone(m.tokens),
		Workloads: m.workloads, HasCA: m.ca != "",
	}
	if m.newBinary != "" {
		host.K0s.DiskVersion = m.newBinary
	}
	if m.tokenFile {
		host.K0s.TokenFile = "/token"
	}
	if m.active {
		host.Service.Start = cluster.StartID(fmt.Sprint(m.starts))
		host.Service.AgeSeconds = 3600
	}
	if m.served {
		host.K0s.Version = w.running(m)
		host.K0s.PeerAddress = m.address
	}
	if m.badConfig {
		host.K0s.Config = cluster.ConfigCheck{File: "k0s.yaml", Invalid: true, Problem: "no such storage"}
	}
}

func (w *world) probeEtcd(m *fakeMachine) cluster.Etcd {
	e := cluster.Etcd{Access: cluster.AccessCurl, CA: m.etcdCA(), DataDir: "/k0s/etcd", HasData: m.data != nil, Running: m.runsEtcd()}
	e.CAFile = "/pki/etcd/ca.crt"
	switch {
	case e.Running && (m.badTLS || m.expired()):
		e.Access = cluster.AccessNone
		e.Problem = "certificate has expired"
	case e.Running && m.served:
		e.Status = cluster.Status{ClusterID: m.data.id, MemberID: m.data.member}
		e.Members = slices.Clone(m.data.members)
		e.Linearizable = w.inQuorum(m)
		if e.Linearizable {
			e.Status.Leader = m.data.leader
		}
	}
	if m.data != nil && e.Status.MemberID == 0 {
		e.StoredID = m.data.member
		e.StoredClusterID = m.data.id
	}
	return e
}

func (h worldHost) listing() cluster.Listing {
	listing := cluster.Listing{From: cluster.HostID(h.address), Unsupported: h.distribution != cluster.K0s}
	switch h.distribution {
	case cluster.K0s:
		listing.Items = slices.Clone(h.machine.data.objects)
	case cluster.OpenShift:
		listing.OpenShift = h.copyOfPlatform()
	default:
	}
	return listing
}

func (h worldHost) Objects(context.Context, cluster.Host) cluster.Listing {
	h.enter()
	defer h.leave()
	return h.listing()
}

func (h worldHost) Peers(_ context.Context, _ cluster.Host, members []cluster.Member) (peers []cluster.Peer) {
	if h.beforePeers != nil {
		h.beforePeers()
	}
	h.enter()
	defer h.leave()
	for _, member := range members {
		peer := cluster.Peer{ID: member.ID}
		for _, m := range h.machines {
			listens := m.runsEtcd() && !m.cut && m.address == member.PeerAddress() && m.site == h.machine.site
			peer.PortOpen = peer.PortOpen || listens
			peer.Connected = peer.Connected || listens && !m.newCA && h.machine.runsEtcd() && m.of(h.machine.data.etcdCluster)
		}
		peers = append(peers, peer)
	}
	return peers
}

func (worldHost) Endpoints(context.Context, cluster.Host) []cluster.Endpoint { return nil }

func (h worldHost) Removed(_ context.Context, _ cluster.Host, ids []cluster.MemberID) map[cluster.MemberID]bool {
	h.enter()
	defer h.leave()
	removed := map[cluster.MemberID]bool{}
	for _, id := range ids {
		removed[id] = slices.Contains(h.machine.data.removed, id)
	}
	return removed
}

func (worldHost) Close() {}
