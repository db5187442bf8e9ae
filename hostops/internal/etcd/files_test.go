package etcd

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
)

func must(tb testing.TB, errs ...error) {
	tb.Helper()
	for _, err := range errs {
		if err != nil {
			tb.Fatal(err)
		}
	}
}

func entry(term, index uint64) *raftpb.Entry {
	return &raftpb.Entry{Term: &term, Index: &index, Data: bytes.Repeat([]byte{byte(index)}, int(index%50))}
}

func removal(index, id uint64) *raftpb.Entry {
	e := entry(2, index)
	e.Type = new(raftpb.EntryConfChange)
	e.Data, _ = proto.Marshal(&raftpb.ConfChange{Type: new(raftpb.ConfChangeRemoveNode), NodeId: &id})
	return e
}

// writeLog has etcd's own package write the entries, of which those up to commit are known to be committed.
func writeLog(t *testing.T, commit uint64, entries ...*raftpb.Entry) (file string, data []byte) {
	t.Helper()
	wal.SegmentSizeBytes = 64 << 10
	dir := filepath.Join(t.TempDir(), "wal")
	log, err := wal.Create(zap.NewNop(), dir, []byte("metadata"))
	must(t, err)
	must(t, log.Save(&raftpb.HardState{Term: new(uint64(2)), Commit: &commit}, entries), log.Close())
	files, _ := filepath.Glob(filepath.Join(dir, "*.wal"))
	file = files[len(files)-1]
	data, err = os.ReadFile(file)
	must(t, err)
	return file, data
}

// filling is so large that etcd begins a new file after it.
func filling(index uint64) *raftpb.Entry {
	e := entry(2, index)
	e.Data = make([]byte, 256<<10)
	return e
}

func TestThePatchMakesEtcdCommitEveryWriteThatTheLogHolds(t *testing.T) {
	for name, c := range map[string]struct {
		entries           []*raftpb.Entry
		torn              bool
		lastIndex, commit uint64
	}{
		"all are committed":          {[]*raftpb.Entry{entry(2, 1)}, false, 1, 1},
		"the last file is new":       {[]*raftpb.Entry{entry(2, 1), entry(2, 2), filling(3)}, false, 3, 3},
		"two are not":                {[]*raftpb.Entry{entry(2, 1), entry(2, 2), entry(2, 3)}, false, 3, 3},
		"a crash has cut a record":   {[]*raftpb.Entry{entry(2, 1), entry(2, 2)}, true, 2, 2},
		"a leader has replaced two":  {[]*raftpb.Entry{entry(2, 1), entry(2, 2), entry(2, 3), entry(3, 2)}, false, 2, 2},
		"one removes another member": {[]*raftpb.Entry{entry(2, 1), removal(2, 0xa2), entry(2, 3)}, false, 3, 3},
		"one removes this member":    {[]*raftpb.Entry{entry(2, 1), entry(2, 2), removal(3, 0xa1), entry(2, 4)}, false, 4, 2},
	} {
		t.Run(name, func(t *testing.T) {
			file, data := writeLog(t, 1, c.entries...)
			tail, err := readTail(data)
			if must(t, err); c.torn {
				copy(data[tail.end:], "\x40\x00\x00\x00\x00\x00\x00\x00half of a record")
				tail, err = readTail(data)
			}
			tail.continueFrom(filepath.Base(file))
			if must(t, err); tail.last().GetIndex() != c.lastIndex {
				t.Fatalf("the log ends at %v, want %d", tail.last(), c.lastIndex)
			}
			patch, _ := tail.commitAll(0xa1)
			must(t, os.WriteFile(file, append(data[:tail.end], patch...), 0o600))
			log, err := wal.Open(zap.NewNop(), filepath.Dir(file), &walpb.Snapshot{Index: new(uint64(0)), Term: new(uint64(0))})
			must(t, err)
			_, state, _, err := log.ReadAll()
			if must(t, err, log.Close()); state.GetCommit() != c.commit {
				t.Errorf("etcd takes %d for committed, want %d", state.GetCommit(), c.commit)
			}
		})
	}
}

func TestALogIsReadFromAnyBlockAndDamageInItsMiddleIsNoEnd(t *testing.T) {
	var entries []*raftpb.Entry
	for i := range uint64(200) {
		entries = append(entries, entry(2, i+1))
	}
	_, data := writeLog(t, 150, entries...)
	for from := 0; from < 4000; from += 8 {
		if tail, err := readTail(data[from:]); err != nil || tail.last().GetIndex() != 200 {
			t.Fatalf("from %d, the log ends at %v: %v", from, tail.last(), err)
		}
	}
	copy(data[3000:], bytes.Repeat([]byte{0xff}, 64))
	if tail, err := readTail(data); err == nil {
		t.Errorf("a damaged log passes for one that ends at %v", tail.last())
	}
}
