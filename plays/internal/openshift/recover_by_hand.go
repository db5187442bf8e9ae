package openshift

import (
	"fmt"

	"muster/cluster"
)

func recoverByHand(survivor *cluster.Host) string {
	return fmt.Sprintf("With the lost masters powered off, copy %s on %s to a safe place, and run /usr/local/bin/quorum-restore.sh there "+
		"(4.18 and later; before that, cluster-restore.sh with a backup). Then replace each lost master's Machine.",
		survivor.Etcd.DataDir, survivor.ID)
}
