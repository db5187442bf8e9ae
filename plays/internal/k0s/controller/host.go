// Package controller is what every play must know of one k0s controller: its version, and whether its next start would work.
package controller

import (
	"cmp"
	"strings"

	"muster/cluster"
	"muster/internal/op"
)

// KubectlOf is the kubectl within the host's k0s.
func KubectlOf(h *cluster.Host) op.Kubectl { return op.K0sOn(h).Kubectl() }

// NodeNameOf is the name under which the host's kubelet registers.
func NodeNameOf(h *cluster.Host) string { return strings.ToLower(cmp.Or(h.K0s.NodeName, h.Hostname)) }

// VersionOn is the version that runs or, on a stopped host, the one on disk.
func VersionOn(h *cluster.Host) string { return cmp.Or(h.K0s.Version, h.K0s.DiskVersion) }

// ReleaseOn is [VersionOn], parsed.
func ReleaseOn(h *cluster.Host) Version { return VersionOf(VersionOn(h)) }

// KubeletIdentity lists the files that tie the host's kubelet to a name and to a CA.
func KubeletIdentity(h *cluster.Host) []string {
	return []string{h.K0s.DataDir + "/kubelet.conf", cmp.Or(h.K0s.KubeletDir, h.K0s.DataDir+"/kubelet") + "/pki"}
}
