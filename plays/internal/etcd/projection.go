package etcd

import (
	"muster/cluster"
	"muster/plays/internal/view"
)

// projectExit makes a host look as it does once its etcd has exited.
func projectExit(h *cluster.Host) {
	h.Etcd.StoredID = view.OwnID(h)
	h.Etcd.StoredClusterID = view.ClusterIDOf(h)
	h.Etcd.Running = false
	h.Etcd.Linearizable = false
	h.Etcd.Status = cluster.Status{}
	h.Etcd.Members = nil
	h.Etcd.Origin, h.Etcd.OriginHash = "", ""
}

// ProjectVoting makes a host look as it does once its member is a healthy voter. It copies the status of a healthy peer.
func ProjectVoting(h *cluster.Host, id cluster.MemberID, peer *cluster.Host) {
	h.Etcd.Status = peer.Etcd.Status
	h.Etcd.Status.MemberID = id
	h.Etcd.Members = peer.Etcd.Members
	h.Etcd.Running = true
	h.Etcd.Linearizable = true
}

// WithoutData keeps only the paths, the settings and the way to connect, which are still valid once the data is set aside.
func WithoutData(e cluster.Etcd) cluster.Etcd {
	return cluster.Etcd{
		Access: e.Access, Endpoint: e.Endpoint, DataDir: e.DataDir, CAFile: e.CAFile, CertFile: e.CertFile, KeyFile: e.KeyFile,
		Settings: e.Settings,
	}
}

// ProjectUnknownKeys makes the host's keys unknown, since a restore or a join may replace them.
func ProjectUnknownKeys(h *cluster.Host) {
	if h.Setup != nil {
		h.Setup = new(*h.Setup)
		h.Setup.Keys = cluster.Keys{}
	}
}
