// Package controller is what every play must know of one k0s controller: its version, and whether its next start would work.
package controller

import (
	"cmp"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// KubectlOf is the kubectl within the host's k0s.
func KubectlOf(h *cluster.Host) op.Kubectl { return op.K0sOn(h).Kubectl() }

// NodeNameOf is the name under which the host's kubelet registers.
func NodeNameOf(h *cluster.Host) string { return strings.ToLower(cmp.Or(h.K0s.NodeName, h.Hostname)) }

// VersionOn is the version that runs or, on a stopped host, the one on disk.
func VersionOn(h *cluster.Host) string { return cmp.Or(h.K0s.Version, h.K0s.DiskVersion) }

// LacksService is false if systemd could not be asked.
func LacksService(h *cluster.Host) bool { return h.Service.Init == "" && !h.Service.Unread }

// HasOtherControlPlane reports whether the host belongs to a cluster that is not k0s.
func HasOtherControlPlane(h *cluster.Host) bool {
	return h.Unaudited != "" || h.Distribution != cluster.K0s && h.Distribution != cluster.NoDistribution
}

// PeerThat returns the first member that fits, other than the one on h.
func PeerThat(s *engine.State, h *cluster.Host, fits func(*view.Member) bool) *view.Member {
	return s.First(func(m *view.Member) bool { return m.Host != h && fits(m) })
}

// KubeletIdentity is what ties a kubelet to a name and to a CA.
func KubeletIdentity(h *cluster.Host) []string {
	return []string{h.K0s.DataDir + "/kubelet.conf", cmp.Or(h.K0s.KubeletDir, h.K0s.DataDir+"/kubelet") + "/pki"}
}

// WithoutData keeps only the paths and the way to connect, which are still valid once the data is set aside.
func WithoutData(e cluster.Etcd) cluster.Etcd {
	return cluster.Etcd{
		Access: e.Access, Endpoint: e.Endpoint, DataDir: e.DataDir, CAFile: e.CAFile, CertFile: e.CertFile, KeyFile: e.KeyFile,
	}
}

// ProjectKeys makes the host's keys unknown, since a restore or a join may replace them.
func ProjectKeys(h *cluster.Host) {
	if h.Setup != nil {
		h.Setup = new(*h.Setup)
		h.Setup.Keys = cluster.Keys{}
	}
}
