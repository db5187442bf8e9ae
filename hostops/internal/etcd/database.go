package etcd

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"math"
	"slices"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// Database is what etcd's database file says of itself.
type Database struct {
	// Term and Index are those of the last entry that was applied to it.
	Term, Index uint64
	Revision    int64
	// Version is that of the cluster, such as 3.6.0.
	Version string
	Members []cluster.Member
	Removed []cluster.MemberID
}

// ReadDatabase reads a few pages of the file. bbolt itself needs all of it on this
// machine, and an audit must not fetch gigabytes from a host.
func ReadDatabase(file io.ReaderAt) (Database, error) {
	b := &boltFile{file: file}
	buckets := b.entries(b.rootPage(), 0)
	bucket := func(name string) map[string]span { return b.entries(b.bucketPage(buckets[name]), 0) }
	meta := bucket("meta")
	db := Database{
		Term:    number(b.read(meta["term"])),
		Index:   number(b.read(meta["consistent_index"])),
		Version: script.Printable(string(b.read(bucket("cluster")["clusterVersion"]))),
	}
	// A key begins with its revision. A compaction may have deleted the last one.
	last := number(b.lastKey(b.bucketPage(buckets["key"]), 0))
	db.Revision = signed(max(last, number(b.read(meta["finishedCompactRev"]))))
	for _, value := range bucket("members") {
		var m struct {
			ID        uint64   `json:"id"`
			Name      string   `json:"name"`
			PeerURLs  []string `json:"peerURLs"`
			IsLearner bool     `json:"isLearner"`
		}
		b.fail(json.Unmarshal(b.read(value), &m))
		member := cluster.Member{ID: cluster.MemberID(m.ID), Name: script.Printable(m.Name), Learner: m.IsLearner}
		for _, url := range m.PeerURLs {
			member.PeerURLs = append(member.PeerURLs, script.Printable(url))
		}
		db.Members = append(db.Members, member)
	}
	for key := range bucket("members_removed") {
		id, err := cluster.ParseMemberID(key)
		b.fail(err)
		db.Removed = append(db.Removed, id)
	}
	slices.SortFunc(db.Members, func(a, b cluster.Member) int { return cmp.Compare(a.ID, b.ID) })
	slices.Sort(db.Removed)
	if b.err != nil {
		return Database{}, fmt.Errorf("its database cannot be read: %w", b.err)
	}
	return db, nil
}

func number(value []byte) uint64 {
	if len(value) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(value)
}

// A boltFile reads bbolt's format. After an error every read gives zeros, so only the end needs a check.
//
// A page has a header of 16 bytes with its kind and its count, and then one element of 16 bytes for
// each entry. A bucket is an entry whose value names its first page, or else has that page inside it.
type boltFile struct {
	file     io.ReaderAt
	pageSize int64
	err      error
}

type span struct{ offset, size int64 }

const (
	elementSize = 16
	branchPage  = 1
	leafPage    = 2
	// These bound what a damaged file can make muster read.
	deepestTree  = 16
	longestValue = 1 << 20
)

var errMalformed = errors.New("a page is malformed")

func (b *boltFile) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *boltFile) read(s span) []byte {
	if s.size > longestValue {
		b.fail(errMalformed)
		return nil
	}
	data := make([]byte, s.size)
	if b.err == nil && s.size > 0 {
		_, err := b.file.ReadAt(data, s.offset)
		b.fail(err)
	}
	return data
}

// field reads a number of two, four or eight bytes.
func (b *boltFile) field(offset, size int64) int64 {
	return signed(binary.LittleEndian.Uint64(append(b.read(span{offset, size}), make([]byte, 8)...)))
}

// signed keeps a number from a damaged file from turning negative.
func signed(n uint64) int64 {
	if n > math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(n)
}

// rootPage goes by the newer of the two valid meta pages, which begin the file.
func (b *boltFile) rootPage() (offset int64) {
	const pageSizeAt, rootAt, transactionAt, checksumAt = 24, 32, 64, 72
	b.pageSize = b.field(pageSizeAt, 4)
	newest := int64(-1)
	for _, meta := range []int64{0, b.pageSize} {
		sum := fnv.New64a()
		_, _ = sum.Write(b.read(span{meta + elementSize, checksumAt - elementSize}))
		valid := sum.Sum64() == binary.LittleEndian.Uint64(b.read(span{meta + checksumAt, 8}))
		if transaction := b.field(meta+transactionAt, 8); valid && transaction > newest {
			newest = transaction
			offset = b.field(meta+rootAt, 8) * b.pageSize
		}
	}
	if newest < 0 {
		b.fail(errors.New("it has no valid meta page"))
	}
	return offset
}

// bucketPage is 0 for a bucket that is not there.
func (b *boltFile) bucketPage(value span) int64 {
	if value.size == 0 {
		return 0
	}
	if page := b.field(value.offset, 8); page != 0 {
		return page * b.pageSize
	}
	return value.offset + elementSize
}

// elements gives the offsets of a page's elements, and says whether they lead to further pages.
func (b *boltFile) elements(page int64, depth int) (offsets []int64, branch bool) {
	if page == 0 || b.err != nil {
		return nil, false
	}
	kind := b.field(page+8, 2)
	if depth > deepestTree || kind != branchPage && kind != leafPage {
		b.fail(errMalformed)
		return nil, false
	}
	for i := range b.field(page+10, 2) {
		offsets = append(offsets, page+(i+1)*elementSize)
	}
	return offsets, kind == branchPage
}

func (b *boltFile) child(element int64) int64 { return b.field(element+8, 8) * b.pageSize }

func (b *boltFile) leaf(element int64) (key, value span) {
	key = span{element + b.field(element+4, 4), b.field(element+8, 4)}
	return key, span{key.offset + key.size, b.field(element+12, 4)}
}

// entries is for a small bucket.
func (b *boltFile) entries(page int64, depth int) map[string]span {
	found := map[string]span{}
	elements, branch := b.elements(page, depth)
	for _, element := range elements {
		if branch {
			maps.Copy(found, b.entries(b.child(element), depth+1))
		} else {
			key, value := b.leaf(element)
			found[string(b.read(key))] = value
		}
	}
	return found
}

func (b *boltFile) lastKey(page int64, depth int) []byte {
	elements, branch := b.elements(page, depth)
	if len(elements) == 0 {
		return nil
	}
	last := elements[len(elements)-1]
	if branch {
		return b.lastKey(b.child(last), depth+1)
	}
	key, _ := b.leaf(last)
	return b.read(key)
}
