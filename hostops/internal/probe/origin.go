package probe

import (
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// originPath is the namespace whose UID tells one cluster from another.
const originPath = "/api/v1/namespaces/kube-system"

// OriginIn returns the UID and the creation time in an API server's reply. Both are zero if that is no object.
func OriginIn(reply []byte) (cluster.UID, time.Time) {
	var namespace struct {
		Metadata struct {
			UID     string    `json:"uid"`
			Created time.Time `json:"creationTimestamp"`
		} `json:"metadata"`
	}
	_ = decode(reply, &namespace)
	return cluster.UID(script.Printable(namespace.Metadata.UID)), namespace.Metadata.Created
}

// readOrigin reads what report_origin found.
func readOrigin(e *cluster.Etcd, found script.Answers) {
	if answer, asked := found["api-origin"]; asked && e.Origin == "" {
		e.Origin, e.Founded = OriginIn(replies(answer)[0])
	}
}

// An OriginMemory serves a host whose etcd is read through a forward, where the script cannot see that the namespace is encrypted.
type OriginMemory struct{ encrypted bool }

// Input is the argument of report_origin.
func (m *OriginMemory) Input() string { return script.Yes(m.encrypted) }

// Learn reports whether the probe should have asked the API server, and could not know that.
func (m *OriginMemory) Learn(h *cluster.Host) (again bool) {
	known := m.encrypted
	m.encrypted = h.Etcd.OriginHash != "" && h.Etcd.Access == cluster.AccessForward
	return m.encrypted && !known
}
