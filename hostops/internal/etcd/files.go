package etcd

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/database"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

//go:embed files.sh
var filesScript string

// The log is read in large blocks from its end, and the database in small ones all over.
const (
	walBlock = 1 << 20
	dbBlock  = 64 << 10
)

// A remoteFile reads blocks of a file on a host. They may hold Secrets, and stay in memory.
type remoteFile struct {
	fetch  func(blockSize, first, count int64) ([]byte, error)
	blocks map[int64][]byte
}

func openRemote(ctx context.Context, session *script.Session, file string) *remoteFile {
	return &remoteFile{blocks: map[int64][]byte{}, fetch: func(blockSize, first, count int64) ([]byte, error) {
		var data bytes.Buffer
		dd := op.Argv{"dd", "if=" + file, fmt.Sprint("bs=", blockSize), fmt.Sprint("skip=", first), fmt.Sprint("count=", count)}
		err := session.Stream(ctx, session.Dialer.Timeout, dd, &data)
		return data.Bytes(), err
	}}
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		block, known := f.blocks[at/dbBlock]
		if !known {
			if block, err = f.fetch(dbBlock, at/dbBlock, 1); err != nil {
				return n, err
			}
			f.blocks[at/dbBlock] = block
		}
		if at < 0 || at%dbBlock >= int64(len(block)) {
			return n, io.EOF
		}
		n += copy(p[n:], block[at%dbBlock:])
	}
	return n, nil
}

// memberFiles is where a member's data is, and how its log ends.
type memberFiles struct {
	db, wal string
	size    int64
	tail    logTail
	// tailAt is where in the file the tail's offsets count from.
	tailAt int64
}

var errNoLog = errors.New("it has no write-ahead log")

func readFiles(ctx context.Context, session *script.Session, dataDir, walDir string) (files memberFiles, err error) {
	files.db = path.Join(dataDir, "member/snap/db")
	walDir = cmp.Or(walDir, path.Join(dataDir, "member/wal"))
	found, failure := session.Read(ctx, script.Job{
		Inputs:     script.Inputs{"db": files.db, "wal_dir": walDir, "block_size": strconv.Itoa(walBlock)},
		Privileged: filesScript + "report_files",
	})
	if failure != nil {
		return files, failure
	}
	if found.Has("no-log") {
		return files, errNoLog
	}
	last, err := strconv.ParseInt(found.Fact("last-block"), 10, 64)
	if err != nil {
		return files, errors.New("its files cannot be read: " + found["sizes"].Complaint())
	}
	// The last line of wc has the total.
	_, _ = fmt.Sscan(script.LastLine(found["sizes"].Stdout), &files.size)
	files.wal = found.Fact("wal")
	wal := openRemote(ctx, session, files.wal)
	for back := int64(0); ; back = 4*back + 1 {
		first := max(0, last-back)
		// The last record may end in zeros, and etcd takes values of up to 1.5 MiB.
		data, err := wal.fetch(walBlock, first, last-first+3)
		if err != nil {
			return files, err
		}
		files.tailAt = first * walBlock
		if files.tail, err = readTail(data); err != nil || files.tail.whole() || first == 0 {
			files.tail.continueFrom(path.Base(files.wal))
			return files, err
		}
	}
}

// ReadStored says how far the files of a host's member go. That works whether or not its etcd runs.
func ReadStored(ctx context.Context, session *script.Session, e cluster.Etcd) *cluster.Stored {
	files, err := readFiles(ctx, session, e.DataDir, e.WALDir)
	var db database.Summary
	hasNoLog := errors.Is(err, errNoLog)
	if err == nil || hasNoLog {
		db, err = database.Summarize(openRemote(ctx, session, files.db))
	}
	switch {
	case err != nil:
		return &cluster.Stored{Problem: script.Printable(err.Error())}
	case hasNoLog:
		return &cluster.Stored{Problem: errNoLog.Error(), NeverJoined: db.Index == 0 && db.Revision == 0}
	}
	stored := &cluster.Stored{
		Term: db.Term, Index: db.Index, Revision: db.Revision, Size: files.size, Members: db.Members, Removed: db.Removed,
		Alarms: db.Alarms, Origin: db.Origin, Founded: db.Founded, FirstHash: db.FirstHash, Auth: db.Auth,
	}
	if last := files.tail.last(); last.GetIndex() >= db.Index {
		stored.Term = max(last.GetTerm(), db.Term)
		stored.Index = last.GetIndex()
	}
	return stored
}

// A LogPatch is a record to be written at an offset of one of the log's files, as that file's end.
type LogPatch struct {
	File   string
	Offset int64
	// Record is empty if there is nothing to write.
	Record []byte
	// Committed is the last entry that the log then has for committed.
	Committed uint64
}

// CommitPatch returns what makes a copy of a stopped member commit all that its log holds.
func CommitPatch(ctx context.Context, session *script.Session, dataDir string, own cluster.MemberID) (LogPatch, error) {
	files, err := readFiles(ctx, session, dataDir, "")
	patch := LogPatch{File: path.Base(files.wal), Offset: files.tailAt + int64(files.tail.end)}
	patch.Record, patch.Committed = files.tail.commitAll(own)
	return patch, err
}

// ListSnapshots lists the snapshots that muster has left on a host, and says whether a new member waits there.
func ListSnapshots(ctx context.Context, session *script.Session, dataDir string) (files []cluster.SnapshotFile, staged bool) {
	found, _ := session.Read(ctx, script.Job{
		Inputs: script.Inputs{
			"snapshots": op.SnapshotFolder(dataDir), "outer_snapshots": op.OuterSnapshotFolder, "staging": op.StagingFolder(dataDir),
		},
		Privileged: filesScript + "report_saved",
	})
	for line := range strings.Lines(string(found["files"].Stdout)) {
		written, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if seconds, err := strconv.ParseInt(written, 10, 64); err == nil {
			files = append(files, cluster.SnapshotFile{Path: script.Printable(file), Time: time.Unix(seconds, 0).UTC()})
		}
	}
	return files, found.Has("staged")
}
