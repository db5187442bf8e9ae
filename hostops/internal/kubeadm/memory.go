package kubeadm

import (
	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

// memory is what one probe of a node learns for the next.
type memory struct {
	// dataDir and walDir are set where the host has etcd's folder under another path than the pod. Only Go can parse the volumes.
	dataDir, walDir string
	origin          probe.OriginMemory
}

func newMemory(inventory.Host) probe.Memory { return &memory{} }

func (m *memory) Inputs(op.Needs) script.Inputs {
	return script.Inputs{"kubeadm_encrypted": m.origin.Input(), "volume_etcd_dir": m.dataDir, "volume_wal_dir": m.walDir}
}

func (m *memory) Learn(h *cluster.Host, found script.Answers) (again bool) {
	manifests := reportedManifests(found)
	dataDir, walDir := elsewhereOnHost(manifests, "data-dir"), elsewhereOnHost(manifests, "wal-dir")
	wrongFolders := dataDir != m.dataDir || walDir != m.walDir
	m.dataDir, m.walDir = dataDir, walDir
	return m.origin.Learn(h) || wrongFolders
}
