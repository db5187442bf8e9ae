package database

import (
	"encoding/binary"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

// A record is one revision of one key.
type record struct {
	// id and stored are the key and the value under which bbolt has it.
	id, stored []byte
	revision   int64
	key, value []byte
	// deleted is set on a tombstone, and on the empty record with which a restore raises the revision.
	deleted bool
	// first is set on the revision that has made the key.
	first bool
}

// parseRevision reads eight bytes of the main revision, an underscore, and eight of the sub-revision. A tombstone adds a t.
func parseRevision(id []byte) (main int64, tombstone bool, err error) {
	const size = 17
	tombstone = len(id) == size+1 && id[size] == 't'
	if len(id) != size && !tombstone || id[8] != '_' || id[0] != 0 || id[9] != 0 {
		return 0, false, damaged("%.40x is not a revision", id)
	}
	return int64(binary.BigEndian.Uint64(id)), tombstone, nil //nolint:gosec // Its first byte is 0.
}

// eachRecord visits the records of the key bucket in the order in which they were written.
func (f *boltFile) eachRecord(bucket page, visit func(record) error) error {
	return f.each(bucket, func(id, stored []byte) error {
		revision, tombstone, err := parseRevision(id)
		if err != nil {
			return err
		}
		var kv mvccpb.KeyValue
		readable := proto.Unmarshal(stored, &kv) == nil && len(kv.ProtoReflect().GetUnknown()) == 0 && len(kv.GetKey()) > 0
		consistent := kv.GetModRevision() == revision && kv.GetVersion() > 0 && kv.GetCreateRevision() > 0 && kv.GetCreateRevision() <= revision
		if len(stored) > 0 && (!readable || !tombstone && !consistent) {
			return damaged("the record of revision %d is malformed", revision)
		}
		return visit(record{id, stored, revision, kv.GetKey(), kv.GetValue(), tombstone || len(stored) == 0, kv.GetVersion() == 1})
	})
}
