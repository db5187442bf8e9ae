package etcd

import (
	"fmt"
	"strings"

	"muster/cluster"
	"muster/plays/internal/view"
)

// NewClusterByHand says how a person makes a new cluster from a stopped survivor's data. --force-new-cluster comes first,
// since a copy of the database lacks the writes that are only in the log. The restore follows, since a forced cluster would
// keep its ID and its revisions.
func NewClusterByHand(survivor *cluster.Host) string {
	var own cluster.Member
	for _, m := range view.KnownMembers(survivor) {
		if m.ID == view.OwnID(survivor) {
			own = m
		}
	}
	dir := survivor.Etcd.DataDir
	restore := fmt.Sprintf("etcdutl snapshot restore SNAPSHOT --data-dir %s --name %s ", dir, own.Name) +
		fmt.Sprintf("--initial-cluster %s=%s --initial-advertise-peer-urls %[2]s ", own.Name, own.PeerURL()) +
		"--initial-cluster-token NEW-TOKEN --bump-revision 1000000000 --mark-compacted"
	return strings.Join([]string{
		fmt.Sprintf("Copy %s on %s.", dir, survivor.ID),
		"Start etcd once on the copy with --force-new-cluster, and save a snapshot of that.",
		fmt.Sprintf("Set %s/member aside, and run `%s`, for which that folder must be empty.", dir, restore),
	}, " ")
}
