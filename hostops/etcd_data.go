package hostops

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"google.golang.org/protobuf/proto"

	"muster/cluster"
)

// walMetadataType is the type of the record that holds the IDs. It follows a checksum record.
const walMetadataType = 1

// storedIDs reads whose data a host has from the first bytes of its write-ahead
// log, as od prints them. Both IDs are zero if those are damaged.
func storedIDs(dump []byte) (cluster.MemberID, cluster.ID) {
	head, _ := hex.DecodeString(strings.Join(strings.Fields(string(dump)), ""))
	for len(head) >= 8 {
		// A record follows its length, and is padded to a multiple of eight bytes.
		size := int(binary.LittleEndian.Uint16(head))
		head = head[8:]
		var record walpb.Record
		if size > len(head) || proto.Unmarshal(head[:size], &record) != nil {
			break
		}
		var ids pb.Metadata
		if record.GetType() == walMetadataType && proto.Unmarshal(record.GetData(), &ids) == nil && ids.GetNodeID() != 0 {
			return cluster.MemberID(ids.GetNodeID()), cluster.ID(strconv.FormatUint(ids.GetClusterID(), 16))
		}
		head = head[min(len(head), (size+7)&^7):]
	}
	return 0, ""
}

// Removed says of each ID whether the host's etcd has ever removed that member.
// An ID of which nothing could be learnt is left out.
//
// No call of etcd's API tells this. Its database keeps each such ID for good as
// a key with the value "removed", and bbolt stores a value right after its key.
func (r *Reader) Removed(ctx context.Context, host cluster.Host, ids []cluster.MemberID) map[cluster.MemberID]bool {
	var words []string
	for _, id := range ids {
		words = append(words, id.String())
	}
	found, _ := r.run(ctx, r.dialer.options.Timeout, job{
		inputs: inputsFor(host, r.dialer.commandSeconds()).with(inputs{
			"ids": strings.Join(words, " "),
			"db":  host.Etcd.DataDir + "/member/snap/db",
		}),
		privileged: `for id in $ids; do ask "$id" within "$limit" grep -qF "${id}removed" "$db"; done`,
	})
	removed := map[cluster.MemberID]bool{}
	for _, id := range ids {
		if a, asked := found[id.String()]; asked && a.exit <= 1 {
			removed[id] = a.exit == 0
		}
	}
	return removed
}
