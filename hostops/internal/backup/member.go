package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/protobuf/encoding/protowire"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/internal/op"
)

// ReadDatabase returns what the stored database says of itself, and its size.
func (w *Workspace) ReadDatabase() (db etcd.Database, size int64, err error) {
	file, err := os.Open(w.database())
	if err != nil {
		return db, 0, err
	}
	defer file.Close()
	size, errSize := file.Seek(0, io.SeekEnd)
	db, err = etcd.ReadDatabase(file)
	return db, size, errors.Join(errSize, err)
}

// Describe returns what the stored database says of its cluster. The fields that only an archive has are left empty.
func (w *Workspace) Describe() (described cluster.Snapshot, err error) {
	db, size, err := w.ReadDatabase()
	if err != nil {
		return described, err
	}
	described = cluster.Snapshot{Revision: db.Revision, DBSize: size, EtcdVersion: db.Version, Members: db.Members, Removed: db.Removed}
	err = withDatabase(w.database(), false, func(tx *bolt.Tx) error {
		eachRevision(tx, etcd.OriginKey, func(_, record []byte) { described.Origin = etcd.OriginIn(record) })
		return nil
	})
	return described, err
}

func withDatabase(file string, writes bool, use func(*bolt.Tx) error) error {
	db, err := bolt.Open(file, 0o600, &bolt.Options{ReadOnly: !writes, NoFreelistSync: true, FreelistType: bolt.FreelistMapType})
	if err != nil {
		return err
	}
	run := db.View
	if writes {
		run = db.Update
	}
	return errors.Join(run(use), db.Close())
}

// eachRevision visits every stored revision of a key, or of all keys below it if it ends in a slash or a hyphen.
func eachRevision(tx *bolt.Tx, key string, visit func(revision, record []byte)) {
	bucket := tx.Bucket([]byte("key"))
	if bucket == nil {
		return
	}
	isPrefix := bytes.ContainsAny([]byte(key[len(key)-1:]), "/-")
	cursor := bucket.Cursor()
	for revision, record := cursor.First(); revision != nil; revision, record = cursor.Next() {
		// A record's first field is its key. Decoding the rest would copy every value.
		stored, _ := protowire.ConsumeBytes(record[min(1, len(record)):])
		if string(stored) == key || isPrefix && bytes.HasPrefix(stored, []byte(key)) {
			visit(revision, record)
		}
	}
}

// revisionGap is the revision bump that etcd's manual advises: about a week of 1,500 writes a second.
const revisionGap = 1_000_000_000

// Found founds a new cluster: it turns the stored database into the files of that cluster's only member,
// and returns the member's revision. The keys below the prefixes in dropped are left out.
//
// A client that holds an old revision must be made to list again.
// So the new revision is higher than any that was seen, and all earlier ones are marked as compacted.
// It is also at least the Unix time in milliseconds, for the case that the same backup is restored twice:
// if every disk was lost in between, nothing shows that the first restore already added the same gap.
func (w *Workspace) Found(o op.BuildMember, dropped ...string) (revision int64, err error) {
	described, err := w.Describe()
	if err != nil {
		return 0, err
	}
	revision = max(max(described.Revision, o.Seen)+revisionGap, time.Now().UnixMilli())
	restored := filepath.Join(w.dir, "restored")
	if err := restore(w.database(), restored, o.Founder, revision-described.Revision); err != nil {
		return 0, err
	}
	former := slices.Concat(o.Former, described.Removed, cluster.Identity{Members: described.Members}.IDs())
	err = withDatabase(filepath.Join(restored, "member/snap/db"), true, func(tx *bolt.Tx) error {
		return errors.Join(markRemoved(tx, o.Founder, former), clearAlarms(tx), dropKeys(tx, dropped))
	})
	if err != nil {
		return 0, err
	}
	return revision, os.Rename(filepath.Join(restored, "member"), filepath.Join(w.filesDir(), "member"))
}

func restore(database, to string, founder op.Founder, bump int64) (err error) {
	// etcd's libraries panic on what would end a server, such as a full disk.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("etcd's restore has failed: %v", cause)
		}
	}()
	return snapshot.NewV3(zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))).Restore(snapshot.RestoreConfig{
		SnapshotPath: database, OutputDataDir: to, SkipHashCheck: true,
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

// clearAlarms deletes all alarms, since one that a former member raised would stop the new cluster.
func clearAlarms(tx *bolt.Tx) error {
	name := []byte("alarm")
	if tx.Bucket(name) == nil {
		return nil
	}
	if err := tx.DeleteBucket(name); err != nil {
		return err
	}
	_, err := tx.CreateBucket(name)
	return err
}

// dropKeys leaves no tombstone, which is sound because every client must list again.
func dropKeys(tx *bolt.Tx, prefixes []string) (err error) {
	var revisions [][]byte
	for _, prefix := range prefixes {
		eachRevision(tx, prefix, func(revision, _ []byte) { revisions = append(revisions, bytes.Clone(revision)) })
	}
	for _, revision := range revisions {
		err = errors.Join(err, tx.Bucket([]byte("key")).Delete(revision))
	}
	return err
}
