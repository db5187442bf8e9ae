package join

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// An Install is what a host is to be given of its peer's k0s before it joins.
type Install struct {
	host, Peer *cluster.Host
	join       *plan.Join
	// archive is set if the peer is the controller that a backup describes.
	archive *cluster.Snapshot
}

func installOf(s *engine.State, step plan.Step) Install {
	return Install{host: s.Host(step.Join.Host), Peer: s.Host(step.Join.From), join: step.Join}
}

// InstallFromArchive returns the Install for a host that is set up like the controller in a backup.
func InstallFromArchive(h *cluster.Host, archive *cluster.Snapshot, hostname, address string) Install {
	join := &plan.Join{Host: h.ID, Hostname: hostname, From: archive.Controller.ID, Address: address}
	return Install{host: h, Peer: archive.Controller, join: join, archive: archive}
}

// HostsToSetUp lists the hosts on which a join would have to install k0s. A plan needs their [cluster.Setup].
func HostsToSetUp(s *engine.State) (ids []cluster.HostID) {
	helper := s.Helper(0)
	if helper == nil || s.Obs.MKE4 {
		return nil
	}
	for _, h := range s.Controllers() {
		otherVersion := h.K0s.DiskVersion != helper.Host.K0s.DiskVersion && (!s.HasData(h) || s.NoMemberOn(h))
		if view.WasRead(h) && !h.Etcd.Running && !etcd.HasOtherControlPlane(s, h) && (view.LacksService(h) || otherVersion) {
			ids = append(ids, h.ID)
		}
	}
	return ids
}

func (in Install) needsService() bool { return in.join.From != "" && view.LacksService(in.host) }

func (in Install) needsBinary() bool {
	if in.Peer == nil {
		return false
	}
	own := in.host.K0s.DiskVersion
	if in.host.Setup != nil {
		own = in.host.Setup.Version
	}
	return own != in.Peer.K0s.DiskVersion
}

// binary is a path at which the probe finds k0s before any service names it.
func (in Install) binary() string {
	if in.host.Setup.Binary == "" && in.Peer.K0s.Binary == "/opt/bin/k0s" {
		// k0s is installed there on systems whose /usr is read-only.
		return in.Peer.K0s.Binary
	}
	return cmp.Or(in.host.Setup.Binary, "/usr/local/bin/k0s")
}

func (in Install) dataDir() string { return view.DataDirOf(in.host, in.Peer) }

// Adaptation maps the peer's names and addresses to the host's own.
func (in Install) Adaptation() op.Adaptation {
	h, peer, join := in.host, in.Peer, in.join
	own := map[string]string{peer.Address: h.Address}
	for _, address := range peer.Addresses {
		if !slices.Contains(peer.K0s.FloatingAddresses, address) {
			own[address] = cmp.Or(cluster.Closest(h.Addresses, address), join.Address)
		}
	}
	for _, name := range []string{peer.Hostname, strings.ToLower(peer.Hostname), peer.K0s.NodeName} {
		own[name] = join.Hostname
	}
	own[peer.K0s.PeerAddress] = join.Address
	return op.Adaptation{
		Own: own, PeerAddress: join.Address, Hostname: join.Hostname, DataDir: in.dataDir(), TokenFile: defaultTokenFile,
		KeepsNoMember: peer.K0s.KeepsNoMember(),
	}
}

// AddressFor chooses a new member's peer address. A host may have several networks, and the peers' one is meant.
//
//	The inventory has a privateAddress.                   That one.
//	The host has the address of the member it replaces.   That one.
//	Peer 10.1.0.5, host 203.0.113.9 and 10.1.0.9.         10.1.0.9, which shares the most leading bits.
func AddressFor(h, peer *cluster.Host, old *view.Member) string {
	var inherited string
	if old != nil && old.At(h.Addresses...) {
		inherited = old.PeerAddress()
	}
	return cmp.Or(h.PrivateAddress, inherited, cluster.Closest(h.Addresses, peer.K0s.PeerAddress), controller.NextAddressOf(h, ""))
}

// setting is the peer's value at a path, or empty.
func (in Install) setting(path string) string {
	for _, s := range in.Peer.Setup.Settings {
		if s.Path == path {
			return s.Value
		}
	}
	return ""
}

func (in Install) prerequisites() *op.Prerequisites {
	if !in.needsBinary() && !in.needsService() {
		return nil
	}
	wanted := &op.Prerequisites{Binary: in.binary()}
	if in.needsBinary() {
		wanted.BinarySize = in.Peer.Setup.BinarySize
		wanted.Programs = []string{"mktemp", "sha256sum"}
	}
	if in.Peer.Setup.Unbundled {
		wanted.Programs = append(wanted.Programs, "etcd", "kube-apiserver")
	}
	if !in.needsService() {
		return wanted
	}
	// k0s runs etcd and the API server as users of their own.
	wanted.Programs = append(wanted.Programs, "useradd|adduser")
	apiPort, _ := strconv.Atoi(in.setting("spec.api.port"))
	joinPort, _ := strconv.Atoi(in.setting("spec.api.k0sApiPort"))
	wanted.Ports = []int{2379, 2380, cmp.Or(apiPort, 6443), cmp.Or(joinPort, 9443)}
	if in.host.Distribution != cluster.K0s {
		// The probe has not looked into this folder.
		wanted.Absent = []string{path.Join(in.dataDir(), "etcd/member"), path.Join(in.dataDir(), "pki/ca.key")}
	}
	return wanted
}
