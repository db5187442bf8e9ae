package etcd

import (
	"cmp"

	"muster/cluster"
	"muster/internal/op"
	"muster/plays/internal/engine"
)

// HashesOfAll returns the operation that compares the healthy members' data, at a revision that each has reached.
func HashesOfAll(s *engine.State) op.CompareHashes {
	o := op.CompareHashes{Members: map[cluster.HostID]op.EtcdClient{}}
	for _, m := range s.Members {
		if !m.IsHealthy() {
			continue
		}
		status := m.Host.Etcd.Status
		o.Members[m.Host.ID] = op.EtcdOn(m.Host)
		o.Revision = min(cmp.Or(o.Revision, status.Revision), status.Revision)
		o.DBSize = max(o.DBSize, status.DBSize)
	}
	return o
}
