package plays

import (
	"muster/cluster"
	"muster/plays/internal/etcd"
)

// FullestMember names the host whose database should be searched for what fills it. It is empty unless one is near its quota.
func FullestMember(obs *cluster.Observation) (host cluster.HostID, alarmed bool) {
	return etcd.FullestMember(obs)
}
