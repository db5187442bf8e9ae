package etcd

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"muster/cluster"
)

// These are the types of the log's records.
const (
	walMetadata = iota + 1
	walEntry
	walState
	_
	walSnapshot
)

// frameAt reads the record at an offset, and says where the next begins. A record
// follows its length, and is padded to a multiple of eight bytes.
func frameAt(data []byte, offset int) (record *walpb.Record, next int) {
	if offset+8 > len(data) {
		return nil, 0
	}
	// The top byte of the length says how much padding there is.
	size := int(binary.LittleEndian.Uint64(data[offset:]) & (1<<56 - 1))
	record = &walpb.Record{}
	if size == 0 || size > len(data)-offset-8 || proto.Unmarshal(data[offset+8:offset+8+size], record) != nil {
		return nil, 0
	}
	return record, offset + 8 + (size+7)&^7
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// follows reports whether a record continues the checksum of the one before it.
func follows(before, record *walpb.Record) bool {
	return record != nil && len(record.GetData()) > 0 && crc32.Update(before.GetCrc(), castagnoli, record.GetData()) == record.GetCrc()
}

// firstFrame finds two records in a row, in data that may begin in the middle of one. It is -1 if there are none.
func firstFrame(data []byte, from int) int {
	for offset := from; offset < len(data); offset += 8 {
		if record, next := frameAt(data, offset); record != nil {
			if second, _ := frameAt(data, next); follows(record, second) {
				return offset
			}
		}
	}
	return -1
}

// A logTail is the end of the last file of a write-ahead log.
type logTail struct {
	// entries have no data, unless they change the membership. One that a later leader has overwritten is left out.
	entries []*raftpb.Entry
	state   *raftpb.HardState
	// end is where the next record would begin, and crc is the checksum so far.
	end int
	crc uint32
}

// readTail passes over a last record that a crash has cut short, as etcd does.
func readTail(data []byte) (tail logTail, err error) {
	tail.end = firstFrame(data, 0)
	if tail.end < 0 {
		return logTail{}, nil
	}
	for record, next := frameAt(data, tail.end); ; {
		err = errors.Join(err, tail.add(record))
		tail.end = next
		tail.crc = record.GetCrc()
		before := record
		if record, next = frameAt(data, next); !follows(before, record) {
			break
		}
	}
	if err != nil || firstFrame(data, tail.end+8) >= 0 {
		return logTail{}, errors.New("its write-ahead log is damaged")
	}
	return tail, nil
}

func (t *logTail) add(record *walpb.Record) (err error) {
	entry := &raftpb.Entry{}
	switch record.GetType() {
	case walState:
		t.state = &raftpb.HardState{}
		return proto.Unmarshal(record.GetData(), t.state)
	case walEntry:
		err = proto.Unmarshal(record.GetData(), entry)
		if entry.GetType() == raftpb.EntryNormal {
			entry.Data = nil
		}
	case walSnapshot:
		// One that the leader has sent stands for every entry up to it. One that etcd has taken itself is behind them.
		var snapshot walpb.Snapshot
		err = proto.Unmarshal(record.GetData(), &snapshot)
		entry = &raftpb.Entry{Term: snapshot.Term, Index: snapshot.Index}
		if entry.GetIndex() <= t.last().GetIndex() {
			return err
		}
	default:
		return nil
	}
	for len(t.entries) > 0 && t.last().GetIndex() >= entry.GetIndex() {
		t.entries = t.entries[:len(t.entries)-1]
	}
	t.entries = append(t.entries, entry)
	return err
}

// continueFrom is for a file that etcd has only just begun. Its name says which entry is the next.
func (t *logTail) continueFrom(name string) {
	var sequence, next uint64
	if _, err := fmt.Sscanf(name, "%016x-%016x.wal", &sequence, &next); err == nil && len(t.entries) == 0 && next > 0 {
		t.entries = []*raftpb.Entry{{Index: new(next - 1)}}
	}
}

// last is nil if there is no entry.
func (t logTail) last() *raftpb.Entry {
	if len(t.entries) == 0 {
		return nil
	}
	return t.entries[len(t.entries)-1]
}

// whole reports whether the tail goes back as far as the entries that are known to be committed.
func (t logTail) whole() bool {
	return t.state != nil && len(t.entries) > 0 && t.entries[0].GetIndex() <= t.state.GetCommit()+1
}

// commitAll returns a record that marks every entry as committed, or nil if they are. It also says how far that goes.
//
// --force-new-cluster drops what the member does not know to be committed, and that may have been acknowledged:
//
//	h1 leads, and sends entry 9 to h2. h2 stores it and says so. That is two of three.
//	h1 answers the client, and is lost with h3 before it has told h2 that 9 is committed.
//
// A new leader would commit 9 too. The member's own removal ends the run of entries, since etcd would not start after it.
func (t logTail) commitAll(own cluster.MemberID) (patch []byte, through uint64) {
	committed := t.state.GetCommit()
	through = committed
	for _, entry := range t.entries {
		var change raftpb.ConfChange
		removes := entry.GetType() == raftpb.EntryConfChange && proto.Unmarshal(entry.GetData(), &change) == nil &&
			change.GetType() == raftpb.ConfChangeRemoveNode && change.GetNodeId() == uint64(own)
		if removes {
			break
		}
		through = max(through, entry.GetIndex())
	}
	if t.state == nil || through == committed {
		return nil, committed
	}
	// A crash may have come between an entry of a new term and the state that has that term.
	term := max(t.state.GetTerm(), t.last().GetTerm())
	// Neither message has a field that could fail to encode.
	state, _ := proto.Marshal(&raftpb.HardState{Term: &term, Vote: new(t.state.GetVote()), Commit: &through})
	record, _ := proto.Marshal(&walpb.Record{Type: new(int64(walState)), Crc: new(crc32.Update(t.crc, castagnoli, state)), Data: state})
	length := uint64(len(record))
	padding := -length & 7
	if padding > 0 {
		length |= (0x80 | padding) << 56
	}
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, length), record, make([]byte, padding)), through
}
