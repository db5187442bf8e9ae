package etcd

import (
	"context"
	"encoding/hex"
	"strconv"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// storedIDs reads whose data a host has from the first bytes of its write-ahead
// log, as od prints them. Both IDs are zero if those are damaged.
func storedIDs(dump []byte) (cluster.MemberID, cluster.ID) {
	head, _ := hex.DecodeString(strings.Join(strings.Fields(string(dump)), ""))
	for record, next := frameAt(head, 0); record != nil; record, next = frameAt(head, next) {
		var ids pb.Metadata
		if record.GetType() == walMetadata && proto.Unmarshal(record.GetData(), &ids) == nil && ids.GetNodeID() != 0 {
			return cluster.MemberID(ids.GetNodeID()), clusterID(ids.GetClusterID())
		}
	}
	return 0, ""
}

// Removed searches the host's database for the marks of removed members.
//
// No call of etcd's API tells this. The database keeps each such ID for good as
// a key with the value "removed", and bbolt stores a value right after its key.
func Removed(ctx context.Context, session *script.Session, dataDir string, ids []cluster.MemberID) map[cluster.MemberID]bool {
	var words []string
	for _, id := range ids {
		words = append(words, id.String())
	}
	found, _ := session.Read(ctx, script.Job{
		Inputs: script.Inputs{
			"limit": strconv.Itoa(session.Dialer.CommandSeconds()),
			"ids":   strings.Join(words, " "),
			"db":    dataDir + "/member/snap/db",
		},
		Privileged: `for id in $ids; do
			ask "$id" within "$limit" grep -qF "${id}removed" "$db"
		done`,
	})
	removed := map[cluster.MemberID]bool{}
	for _, id := range ids {
		// grep exits with 0 for a match, 1 for none, and more if it could not tell.
		if answer, asked := found[id.String()]; asked && answer.Exit <= 1 {
			removed[id] = answer.Exit == 0
		}
	}
	return removed
}
