package database

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// These are the buckets that every etcd makes at its first start.
const (
	keyBucket     bucketName = "key"
	metaBucket    bucketName = "meta"
	leaseBucket   bucketName = "lease"
	alarmBucket   bucketName = "alarm"
	authBucket    bucketName = "auth"
	clusterBucket bucketName = "cluster"
	membersBucket bucketName = "members"
	removedBucket bucketName = "members_removed"
)

// Summary is what a database says of itself.
type Summary struct {
	// Term and Index are those of the last entry that was applied to it.
	Term, Index uint64
	Revision    int64
	// Version is that of the cluster, such as 3.6.0.
	Version string
	Members []cluster.Member
	Removed []cluster.MemberID
	Alarms  []cluster.Alarm
	// Auth is set if etcd's own authentication is on.
	Auth bool
	// Origin and Founded are the UID and the creation time of the namespace kube-system.
	Origin  cluster.UID
	Founded time.Time
	// FirstHash is as in [cluster.Stored].
	FirstHash cluster.Digest
}

// originWithin is how many records are searched for kube-system, which is among the first that an API server writes.
const originWithin = 64

// Summarize reads only a few pages of the file.
func Summarize(file io.ReaderAt) (s Summary, err error) {
	f, err := openBolt(file)
	if err != nil {
		return s, err
	}
	buckets, err := f.buckets()
	for _, name := range []bucketName{metaBucket, clusterBucket, membersBucket, removedBucket, alarmBucket, authBucket} {
		if err == nil {
			err = f.each(buckets[name], func(key, value []byte) error { return s.add(name, key, value) })
		}
	}
	if err != nil || buckets[keyBucket].head == nil {
		return s, err
	}
	last, err := f.lastKey(buckets[keyBucket])
	if err != nil || last == nil {
		return s, err
	}
	seen := 0
	return s, errors.Join(s.reach(last), f.eachRecord(buckets[keyBucket], func(r record) error {
		s.noteOrigin(r)
		if seen++; seen == originWithin || s.Origin != "" || s.FirstHash != "" {
			return errEnough
		}
		return nil
	}))
}

// add takes one entry of a small bucket.
func (s *Summary) add(bucket bucketName, key, value []byte) (err error) {
	switch name := string(bucket) + "/" + string(key); {
	case name == "meta/term":
		s.Term, err = number(value)
	case name == "meta/consistent_index":
		s.Index, err = number(value)
	case name == "meta/finishedCompactRev", name == "meta/scheduledCompactRev":
		// A compaction may have deleted the record with the last revision.
		err = s.reach(value)
	case name == "auth/authEnabled":
		s.Auth = string(value) == "\x01"
	case name == "cluster/clusterVersion":
		s.Version = script.Printable(string(value))
	case bucket == membersBucket:
		err = s.addMember(key, value)
	case bucket == removedBucket:
		var id cluster.MemberID
		id, err = cluster.ParseMemberID(string(key))
		s.Removed = append(s.Removed, id)
		slices.Sort(s.Removed)
	case bucket == alarmBucket:
		var alarm pb.AlarmMember
		err = proto.Unmarshal(key, &alarm)
		s.Alarms = append(s.Alarms, cluster.Alarm{
			Kind: cluster.AlarmKind(alarm.GetAlarm().String()), Member: cluster.MemberID(alarm.GetMemberID()),
		})
	}
	if err != nil {
		return damaged("the entry %.40q of the bucket %s is malformed", key, bucket)
	}
	return nil
}

func number(value []byte) (uint64, error) {
	if len(value) != 8 {
		return 0, ErrDamaged
	}
	return binary.BigEndian.Uint64(value), nil
}

func (s *Summary) reach(revision []byte) error {
	main, _, err := parseRevision(revision)
	s.Revision = max(s.Revision, main)
	return err
}

func (s *Summary) addMember(key, value []byte) error {
	var m struct {
		ID        uint64   `json:"id"`
		Name      string   `json:"name"`
		PeerURLs  []string `json:"peerURLs"`
		IsLearner bool     `json:"isLearner"`
	}
	if json.Unmarshal(value, &m) != nil || m.ID == 0 || cluster.MemberID(m.ID).String() != string(key) {
		return ErrDamaged
	}
	member := cluster.Member{ID: cluster.MemberID(m.ID), Name: script.Printable(m.Name), Learner: m.IsLearner}
	for _, url := range m.PeerURLs {
		member.PeerURLs = append(member.PeerURLs, script.Printable(url))
	}
	s.Members = append(s.Members, member)
	slices.SortFunc(s.Members, func(a, b cluster.Member) int { return cmp.Compare(a.ID, b.ID) })
	return nil
}

func (s *Summary) noteOrigin(r record) {
	if string(r.key) == OriginKey {
		s.Origin, s.Founded = OriginIn(r.value)
		if r.first {
			s.FirstHash = CiphertextHash(r.value)
		}
	}
}
