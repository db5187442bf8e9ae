package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/inventory"
)

func (w *world) Reader(h inventory.Host, _ cluster.Distribution) hostReader { return w.host(h) }

func (w *world) Changer(h inventory.Host, _ hostops.Claim) hostChanger { return w.host(h) }

func (*world) Machines(context.Context, inventory.Management) *cluster.Management { return nil }

func (*world) Close() {}

func (w *world) host(h inventory.Host) worldHost {
	return worldHost{world: w, entry: w.entry(cluster.HostID(h.ID()))}
}

func (w *world) entry(id cluster.HostID) *entry {
	return w.entries[slices.IndexFunc(w.entries, func(e *entry) bool { return e.address == string(id) })]
}

// A worldHost answers and acts as hostops would. What only OpenShift and Cluster
// API need is left to the two nil interfaces.
type worldHost struct {
	*world
	*entry
	openShiftReader
	openShiftChanger
}

type (
	openShiftReader interface {
		MachineConfig(context.Context, cluster.Host, string) (*hostops.MachineConfig, error)
		Compare(context.Context, cluster.Host, *hostops.MachineConfig) cluster.Daemon
	}
	openShiftChanger interface {
		Manage(context.Context, inventory.Management, []string) error
		SaveMachine(context.Context, cluster.Host, string, string, string) error
		Kubectl(context.Context, cluster.Host, []string) error
		RestoreFile(context.Context, cluster.Host, *hostops.MachineConfig, string) (string, error)
		ForceReboot(context.Context, cluster.Host) error
	}
)

func (h worldHost) Probe(ctx context.Context, extras hostops.Extras) (cluster.Host, cluster.Listing) {
	if h.beforeProbe != nil {
		if failure := h.beforeProbe(h.entry); failure != nil {
			return cluster.Host{ID: cluster.HostID(h.address), Address: h.address, Failure: failure}, cluster.Listing{}
		}
	}
	host := h.probe(extras)
	if !extras.Objects || !host.Etcd.Linearizable {
		return host, cluster.Listing{}
	}
	return host, h.Objects(ctx, host)
}

func (h worldHost) probe(extras hostops.Extras) cluster.Host {
	h.mu.Lock()
	defer h.mu.Unlock()
	m := h.machine
	host := cluster.Host{ID: cluster.HostID(h.address), Address: h.address}
	if h.unreachable {
		host.Failure = &cluster.Failure{Cause: cluster.CauseRefused, Message: "connection refused"}
		return host
	}
	host.Hostname, host.Distribution, host.Addresses = m.name, cluster.K0s, []string{m.address}
	host.Service = cluster.Service{Init: cluster.Systemd, Active: m.active, Enabled: m.enabled}
	host.K0s = cluster.Controller{
		Binary: "k0s", DataDir: "/k0s", Storage: cluster.ManagedEtcd, DiskVersion: h.version, Tokens: slices.Clone(m.tokens),
		Workloads: m.workloads,
	}
	if m.tokenFile {
		host.K0s.TokenFile = "/token"
	}
	if m.active {
		host.Service.Start, host.Service.AgeSeconds = cluster.StartID(fmt.Sprint(m.starts)), 3600
	}
	if m.served {
		host.K0s.Version, host.K0s.PeerAddress = h.version, m.address
	}
	host.Etcd = h.probeEtcd(m)
	h.addIdentity(&host, extras)
	return host
}

func (h worldHost) probeEtcd(m *worldMachine) cluster.Etcd {
	e := cluster.Etcd{Access: cluster.AccessCurl, CA: m.ca, DataDir: "/k0s/etcd", HasData: m.data != nil, Running: m.runsEtcd()}
	switch {
	case e.Running && m.badTLS:
		e.Access, e.Problem = cluster.AccessNone, "certificate has expired"
	case e.Running && m.served:
		e.Status = cluster.Status{ClusterID: m.data.id, MemberID: m.data.member}
		e.Members = slices.Clone(m.data.members)
		if e.Linearizable = h.inQuorum(m); e.Linearizable {
			e.Status.Leader = m.data.leader
		}
	}
	return e
}

func (h worldHost) Objects(_ context.Context, host cluster.Host) cluster.Listing {
	h.mu.Lock()
	defer h.mu.Unlock()
	return cluster.Listing{From: host.ID, Items: slices.Clone(h.machine.data.objects)}
}

func (h worldHost) Peers(_ context.Context, _ cluster.Host, members []cluster.Member) (peers []cluster.Peer) {
	if h.beforePeers != nil {
		h.beforePeers()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, member := range members {
		peer := cluster.Peer{ID: member.ID}
		for _, m := range h.machines {
			listens := m.runsEtcd() && !m.cut && m.address == member.PeerAddress() && strings.HasPrefix(m.name, h.machine.name[:2])
			peer.PortOpen = peer.PortOpen || listens
			peer.Connected = peer.Connected || listens && m.of(h.machine.data.history)
		}
		peers = append(peers, peer)
	}
	return peers
}

func (h worldHost) Knock(ctx context.Context, _ string) hostops.PortState {
	if h.suspendAtKnock {
		h.suspended.Store(true)
		<-ctx.Done()
		return hostops.PortUnknown
	}
	return hostops.PortOpen
}

func (worldHost) Close() {}

func (h worldHost) Lock(context.Context) error {
	if h.suspended.Load() {
		return context.DeadlineExceeded
	}
	return nil
}

func (worldHost) Unlock(context.Context) error { return nil }

// change makes a change to the machine, and lets its cluster settle.
func (h worldHost) change(what string, f func(m *worldMachine)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tell("muster: %s on %s", what, h.address)
	f(h.machine)
	h.settle()
	return nil
}

func (worldHost) Snapshot(context.Context, cluster.Host, string) (string, bool, error) {
	return "sum", false, nil
}

func (worldHost) CheckRoom(context.Context, cluster.Host, int64) error { return nil }

func (h worldHost) MoveLeader(_ context.Context, _ cluster.Host, to cluster.MemberID) error {
	return h.change("move the leader", func(m *worldMachine) { m.data.leader = to })
}

func (h worldHost) Leave(ctx context.Context, host cluster.Host, address string) error {
	i := slices.IndexFunc(host.Etcd.Members, func(m cluster.Member) bool { return m.PeerAddress() == address })
	return h.RemoveMember(ctx, host, host.Etcd.Members[i].ID)
}

func (h worldHost) RemoveMember(_ context.Context, _ cluster.Host, id cluster.MemberID) error {
	return h.change("remove "+id.String(), func(m *worldMachine) {
		h.judgeRemoval(m.data.history, id)
		m.data.remove(id)
	})
}

func (h worldHost) Restart(context.Context, cluster.Host) error {
	return h.change("restart", func(m *worldMachine) {
		h.judgeRestart(m)
		hadData := m.data != nil
		h.stop(m)
		h.start(m)
		if !hadData && m.data != nil && m.data.empty {
			h.harm("has %s found a cluster of its own", m.name)
		}
	})
}

func (h worldHost) Enable(context.Context, cluster.Host) error {
	return h.change("enable", func(m *worldMachine) { m.enabled = true })
}

func (h worldHost) Stop(context.Context, cluster.Host) error {
	return h.change("stop", func(m *worldMachine) {
		h.judgeStop(m)
		h.stop(m)
		m.enabled = false
	})
}

func (h worldHost) Delete(_ context.Context, _ cluster.Host, r cluster.Resource, _ string) (bool, error) {
	if r.Kind != cluster.KindEtcdMember {
		return false, nil
	}
	return true, h.change("delete "+r.Name, func(m *worldMachine) {
		if o := m.data.object(r.Name); m.data.history.member(o.MemberID) != nil {
			h.harm("deletes the only object of the member %s", o.MemberID)
		}
		m.data.dropObject(r.Name)
	})
}

func (h worldHost) SetAside(_ context.Context, _ cluster.Host, paths []string) ([]string, error) {
	return paths, h.change(fmt.Sprint("set aside ", paths), func(m *worldMachine) {
		if m.isMember() && !m.data.empty {
			h.harm("sets aside the data of %s, a current member", m.name)
		}
		m.data = nil
		if slices.Contains(paths, "/k0s/pki") {
			m.ca = ""
		}
	})
}

func (h worldHost) AddTokenFile(context.Context, cluster.Host, string) error {
	return h.change("add a token file", func(m *worldMachine) { m.tokenFile = true })
}

func (h worldHost) Drain(_ context.Context, _ cluster.Host, node string, _ []string, _ time.Duration) (bool, error) {
	return true, h.change("drain "+node, func(*worldMachine) {
		for _, m := range h.machines {
			m.drained = m.drained || strings.EqualFold(m.name, node)
		}
	})
}

func (worldHost) Uncordon(context.Context, cluster.Host, string) (bool, error) { return false, nil }

func (h worldHost) SetHostname(_ context.Context, _ cluster.Host, name string, _ []string) error {
	return h.change("rename to "+name, func(m *worldMachine) { m.name = name })
}

func (h worldHost) HandToken(_ context.Context, _ cluster.Host, to hostChanger, joiner cluster.Host) error {
	return h.change("make a token", func(m *worldMachine) {
		if !m.of(h.real) {
			h.harm("joins %s to another cluster", joiner.Hostname)
		}
		m.tokens = append(m.tokens, joiner.Hostname)
		to.(worldHost).machine.hasToken = true
	})
}

func (h worldHost) InvalidateToken(context.Context, cluster.Host, string) error {
	return h.change("invalidate the token", func(m *worldMachine) { m.tokens = nil })
}
