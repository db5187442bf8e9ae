// Package database reads and checks etcd's database file, and copies its keys into a new one.
//
// It reads bbolt's format by itself, for two reasons.
// bbolt needs the whole file on this machine, and an audit must not fetch gigabytes from a host.
// bbolt also trusts the file, so that a damaged page ends the process in a fault that no recover catches.
package database

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
)

// ErrDamaged is wrapped by every error that is about the content of the file, and not about reading it.
var ErrDamaged = errors.New("its database is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// A page has a header with its ID, its kind, its number of elements and the number of further pages that it covers.
// One element for each entry follows, and then the keys and values in the same order, without gaps.
// A bucket is an entry whose value names its first page, or else has that page inside it.
const (
	headerSize  = 16
	elementSize = 16

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10

	// HeadSize is how much of a file [IsBolt] needs.
	HeadSize = headerSize + 4
	magic    = 0xED0CDAED

	// These bound what a damaged file can make muster read.
	deepestTree  = 32
	longestValue = 64 << 20
)

var little = binary.LittleEndian

// IsBolt reports whether a file begins as a database does.
func IsBolt(head []byte) bool {
	return len(head) >= HeadSize && little.Uint32(head[headerSize:]) == magic
}

type pageID uint64

type boltFile struct {
	file     io.ReaderAt
	pageSize uint64
	// root, freelist and end are pages. end is the first that is not part of the database.
	root, freelist, end pageID
	// used has a bit for each page that was read. It is nil unless the whole file is checked, when no page may be read twice.
	used map[pageID]uint64
}

// openBolt goes by the newer of the two valid meta pages, which begin the file.
func openBolt(file io.ReaderAt) (*boltFile, error) {
	const pageSizeAt, rootAt, freelistAt, endAt, transactionAt, checksumAt = 24, 32, 48, 56, 64, 72
	f := &boltFile{file: file}
	var newest uint64
	for i := range uint64(2) {
		meta, err := f.readAt(i*f.pageSize, checksumAt+8)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			f.pageSize = uint64(little.Uint32(meta[pageSizeAt:]))
		}
		sum := fnv.New64a()
		_, _ = sum.Write(meta[headerSize:checksumAt])
		valid := IsBolt(meta) && sum.Sum64() == little.Uint64(meta[checksumAt:]) && f.pageSize == uint64(little.Uint32(meta[pageSizeAt:]))
		if transaction := little.Uint64(meta[transactionAt:]); valid && transaction >= newest {
			newest = transaction
			f.root = pageID(little.Uint64(meta[rootAt:]))
			f.freelist = pageID(little.Uint64(meta[freelistAt:]))
			f.end = pageID(little.Uint64(meta[endAt:]))
		}
	}
	if f.end == 0 || f.pageSize < 512 {
		return nil, damaged("it has no valid meta page")
	}
	return f, nil
}

func (f *boltFile) readAt(offset, size uint64) ([]byte, error) {
	if size > longestValue || offset > 1<<62 {
		return nil, damaged("an entry has %d bytes at %d", size, offset)
	}
	data := make([]byte, size)
	if n, err := f.file.ReadAt(data, int64(offset)); errors.Is(err, io.EOF) && n < len(data) {
		return nil, damaged("the file ends before byte %d", offset+size)
	} else if n < len(data) {
		return nil, err
	}
	return data, nil
}

// A page has only its head in memory, since its values may be megabytes that nobody asks for.
type page struct {
	id   pageID
	size uint64
	head []byte
}

func (p page) kind() uint16 { return little.Uint16(p.head[8:]) }

func (p page) count() uint64 { return uint64(little.Uint16(p.head[10:])) }

func (f *boltFile) page(id pageID) (page, error) {
	if id < 2 || id >= f.end {
		return page{}, damaged("page %d is named, and there are %d", id, f.end)
	}
	head, err := f.readAt(uint64(id)*f.pageSize, f.pageSize)
	if err != nil {
		return page{}, err
	}
	covers := 1 + pageID(little.Uint32(head[12:]))
	if pageID(little.Uint64(head)) != id || id+covers > f.end {
		return page{}, damaged("page %d has lost its header", id)
	}
	for other := id; f.used != nil && other < id+covers; other++ {
		if err := f.use(other); err != nil {
			return page{}, err
		}
	}
	return page{id, uint64(covers) * f.pageSize, head}, nil
}

// use keeps one bit for each page, so that a database of 8 GB costs a megabyte.
func (f *boltFile) use(id pageID) error {
	if f.used[id/64]&(1<<(id%64)) != 0 {
		return damaged("page %d is in use twice", id)
	}
	f.used[id/64] |= 1 << (id % 64)
	return nil
}

func (f *boltFile) read(p page, offset, size uint64) ([]byte, error) {
	switch {
	case offset+size > p.size:
		return nil, damaged("an entry runs past the end of page %d", p.id)
	case offset+size <= uint64(len(p.head)):
		return p.head[offset : offset+size], nil
	}
	return f.readAt(uint64(p.id)*f.pageSize+offset, size)
}

// An entry of a branch page has a child, and one of a leaf page has a value.
type entry struct {
	key           []byte
	child         pageID
	isBucket      bool
	page          page
	valueAt, size uint64
}

func (f *boltFile) value(e entry) ([]byte, error) { return f.read(e.page, e.valueAt, e.size) }

// entries fails unless each entry begins where the one before it ends, which catches a wrong count or size.
func (f *boltFile) entries(p page) ([]entry, error) {
	if p.kind() != leafPage && (p.kind() != branchPage || p.count() == 0) {
		return nil, damaged("page %d is neither a branch nor a leaf", p.id)
	}
	elements, err := f.read(p, headerSize, p.count()*elementSize)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, p.count())
	next := headerSize + p.count()*elementSize
	for i := range p.count() {
		element := elements[i*elementSize:]
		word := func(n int) uint64 { return uint64(little.Uint32(element[4*n:])) }
		e := entry{page: p}
		position, keySize := word(0), word(1)
		if p.kind() == branchPage {
			e.child = pageID(little.Uint64(element[8:]))
		} else {
			position, keySize = word(1), word(2)
			e.isBucket = word(0) != 0
			e.size = word(3)
		}
		if headerSize+i*elementSize+position != next || keySize == 0 {
			return nil, damaged("entry %d of page %d is out of place", i, p.id)
		}
		if e.key, err = f.read(p, next, keySize); err != nil {
			return nil, err
		}
		e.valueAt = next + keySize
		next = e.valueAt + e.size
		entries[i] = e
	}
	return entries, nil
}

// bucket returns the first page of a bucket.
func (f *boltFile) bucket(e entry) (page, error) {
	value, err := f.value(e)
	switch {
	case err != nil:
		return page{}, err
	case e.isBucket && len(value) == 16:
		return f.page(pageID(little.Uint64(value)))
	case e.isBucket && len(value) >= 16+headerSize && little.Uint64(value) == 0:
		return page{e.page.id, uint64(len(value[16:])), value[16:]}, nil
	}
	return page{}, damaged("page %d has a malformed bucket", e.page.id)
}

// errEnough ends a walk early.
var errEnough = errors.New("enough")

// walk visits the leaf entries below a page, and fails unless their keys ascend.
func (f *boltFile) walk(root page, visit func(entry) error) error {
	w := walker{f: f, visit: visit}
	if err := w.below(root, 0); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

type walker struct {
	f     *boltFile
	visit func(entry) error
	// last is the key of the last leaf entry, and floor is that of the branch entry by which the walk came down since.
	last, floor []byte
}

func (w *walker) below(p page, depth int) error {
	entries, err := w.f.entries(p)
	if depth > deepestTree || err == nil && depth > 0 && len(entries) == 0 {
		return damaged("page %d is empty, or leads in a circle", p.id)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		e := entries[i]
		if bytes.Compare(e.key, w.last) <= 0 || bytes.Compare(e.key, w.floor) < 0 {
			return damaged("the keys of page %d are out of order", p.id)
		}
		w.floor = e.key
		if p.kind() == leafPage {
			w.last = e.key
			err = w.visit(e)
			continue
		}
		var child page
		if child, err = w.f.page(e.child); err == nil {
			err = w.below(child, depth+1)
		}
	}
	return err
}

// lastKey is nil for an empty bucket.
func (f *boltFile) lastKey(p page) ([]byte, error) {
	for range deepestTree {
		entries, err := f.entries(p)
		if err != nil || len(entries) == 0 {
			return nil, err
		}
		last := entries[len(entries)-1]
		if p.kind() == leafPage {
			return last.key, nil
		}
		if p, err = f.page(last.child); err != nil {
			return nil, err
		}
	}
	return nil, damaged("page %d leads in a circle", p.id)
}

// A bucketName is one of etcd's buckets, all of which lie at the root.
type bucketName string

// buckets returns the first page of each bucket.
func (f *boltFile) buckets() (map[bucketName]page, error) {
	root, err := f.page(f.root)
	if err != nil {
		return nil, err
	}
	found := map[bucketName]page{}
	return found, f.walk(root, func(e entry) (err error) {
		found[bucketName(e.key)], err = f.bucket(e)
		return err
	})
}

// each visits the keys and values of a bucket. The zero page stands for a bucket that is not there.
func (f *boltFile) each(bucket page, visit func(key, value []byte) error) error {
	if bucket.head == nil {
		return nil
	}
	return f.walk(bucket, func(e entry) error {
		value, err := f.value(e)
		if e.isBucket {
			return damaged("page %d has a bucket where etcd keeps none", e.page.id)
		} else if err != nil {
			return err
		}
		return visit(e.key, value)
	})
}

// checkFreelist fails if a free page is also in use, so call it after every page in use has been read.
// etcd stores no freelist by default, but its tools do.
func (f *boltFile) checkFreelist() error {
	const none, countFollows = ^pageID(0), 0xFFFF
	if f.freelist == none {
		return nil
	}
	p, err := f.page(f.freelist)
	if err != nil {
		return err
	}
	at, count := uint64(headerSize), p.count()
	if count == countFollows {
		at, count = at+8, little.Uint64(p.head[headerSize:])
	}
	if p.kind() != freelistPage || count > uint64(f.end) {
		return damaged("page %d is not the list of free pages", p.id)
	}
	ids, err := f.read(p, at, 8*count)
	for ; err == nil && len(ids) > 0; ids = ids[8:] {
		id := pageID(little.Uint64(ids))
		if id < 2 || id >= f.end {
			return damaged("page %d is listed as free, and there are %d", id, f.end)
		}
		err = f.use(id)
	}
	return err
}
