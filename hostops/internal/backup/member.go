package backup

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"muster/cluster"
	"muster/hostops/internal/database"
	"muster/internal/op"
)

// revisionGap is the revision bump that etcd's manual advises: about a week of 1,500 writes a second.
const revisionGap = 1_000_000_000

// builtDatabase is the new member's database within a workspace.
const builtDatabase = "new/member/snap/db"

// A Member is the first of a new cluster. Size is that of its database.
type Member struct{ Revision, Size int64 }

// BuildMember turns a database that was checked into the files of a new cluster's only member.
// It leaves out the keys for which drop is true, and drop may be nil. It closes the scratch file, to make room for the member.
//
// A client that holds an old revision must be made to list again.
// So the new revision is higher than any that was seen, and all earlier ones are marked as compacted.
// It is also at least the Unix time in milliseconds, for the case that the same backup is restored twice:
// if every disk was lost in between, nothing shows that the first restore already added the same gap.
func (w *Workspace) BuildMember(
	db *Scratch, old database.Summary, o op.BuildMember, drop func(key string, value []byte) bool,
) (Member, error) {
	compacted, err := database.Compact(db, w.path("db"), drop)
	db.Close()
	if err != nil {
		return Member{}, err
	}
	member := Member{Revision: max(max(old.Revision, o.Seen)+revisionGap, time.Now().UnixMilli()), Size: compacted.Size}
	if err := restore(w.path("db"), w.path("new"), o.Founder, member.Revision-compacted.Revision); err != nil {
		return Member{}, err
	}
	built, err := bolt.Open(w.path(builtDatabase), 0o600, &bolt.Options{NoFreelistSync: true, FreelistType: bolt.FreelistMapType})
	if err != nil {
		return Member{}, err
	}
	former := slices.Concat(o.Former, old.Removed, cluster.Identity{Members: old.Members}.IDs())
	err = built.Update(func(tx *bolt.Tx) error { return markRemoved(tx, o.Founder, former) })
	return member, errors.Join(err, built.Close(), os.Remove(w.path("db")))
}

func restore(file, to string, founder op.Founder, bump int64) (err error) {
	// etcd's libraries panic on what would end a server, such as a full disk.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("etcd's restore has failed: %v", cause)
		}
	}()
	return snapshot.NewV3(zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))).Restore(snapshot.RestoreConfig{
		SnapshotPath: file, OutputDataDir: to, SkipHashCheck: true,
		Name: founder.Name, PeerURLs: []string{founder.PeerURL},
		InitialCluster: founder.Name + "=" + founder.PeerURL, InitialClusterToken: founder.Token,
		RevisionBump: uint64(max(bump, 0)), MarkCompacted: true,
	})
}

// markRemoved records the former members as removed, as etcd does when a member leaves.
// It fails unless the new member has the ID that the plan expects, and no former member had that ID.
func markRemoved(tx *bolt.Tx, founder op.Founder, former []cluster.MemberID) error {
	own, _ := founder.IDs()
	if members := tx.Bucket([]byte("members")); members == nil || members.Get([]byte(own.String())) == nil || slices.Contains(former, own) {
		return fmt.Errorf("the new member cannot have the ID %s, which the plan expects", own)
	}
	removed, err := tx.CreateBucketIfNotExists([]byte("members_removed"))
	for _, id := range former {
		if err == nil {
			err = removed.Put([]byte(id.String()), []byte("removed"))
		}
	}
	return err
}
