package view

import (
	"cmp"

	"muster/cluster"
)

// ServiceOf returns the service that starts the host's etcd. On kubeadm that is the kubelet.
func ServiceOf(h *cluster.Host) *cluster.Service {
	if h.Distribution == cluster.Kubeadm {
		return &h.Pod.Kubelet
	}
	return &h.Service
}

// LacksService is false if systemd could not be asked.
func LacksService(h *cluster.Host) bool { return ServiceOf(h).Init == "" && !ServiceOf(h).Unread }

// DataDirOf is the data directory of k0s that a host has, or would get from that peer.
func DataDirOf(h, peer *cluster.Host) string {
	return cmp.Or(h.K0s.DataDir, cmp.Or(h.Setup, &cluster.Setup{}).DataDir, peer.K0s.DataDir)
}
