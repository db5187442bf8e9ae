package plain

import (
	"muster/cluster"
	"muster/plays/internal/etcd"
)

func recoverByHand(survivor *cluster.Host) string {
	return "Stop etcd on every host. " + etcd.NewClusterByHand(survivor) +
		" Give the folder to etcd's user, and start etcd on " + string(survivor.ID) + " alone. On each other host, " + joinAgain + "."
}
