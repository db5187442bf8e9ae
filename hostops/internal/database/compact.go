package database

import (
	"errors"
	"io"
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// A lastRecord is the newest record of a key. position counts the records of the key bucket from 1.
type lastRecord struct{ position, size int }

// readPresent opens a file, and finds its buckets and the last record of each key that is not deleted.
func readPresent(file io.ReaderAt) (*boltFile, map[bucketName]page, map[string]lastRecord, error) {
	f, err := openBolt(file)
	if err != nil {
		return nil, nil, nil, err
	}
	buckets, err := f.buckets()
	if err != nil {
		return nil, nil, nil, err
	}
	keys := map[string]lastRecord{}
	position := 0
	return f, buckets, keys, f.eachRecord(buckets[keyBucket], func(r record) error {
		position++
		keys[string(r.key)] = lastRecord{position, elementSize + len(r.id) + len(r.stored)}
		if r.deleted {
			delete(keys, string(r.key))
		}
		return nil
	})
}

// InUse is the least size that [Compact] can give the database.
func InUse(file io.ReaderAt) (size int64, err error) {
	_, _, keys, err := readPresent(file)
	for _, r := range keys {
		size += int64(r.size)
	}
	return size, err
}

// Compacted describes the result of [Compact]. Revision is that of its last record.
type Compacted struct{ Revision, Size int64 }

// Compact writes a new database with the present value of each key, and without history, free pages or alarms.
// It leaves out the keys for which drop is true. drop may be nil.
//
// An alarm would stop the new cluster. NOSPACE would also come back at once, if the file kept its size.
func Compact(file io.ReaderAt, path string, drop func(key string, value []byte) bool) (c Compacted, err error) {
	f, buckets, keys, err := readPresent(file)
	if err != nil {
		return c, err
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true, NoFreelistSync: true, FreelistType: bolt.FreelistMapType})
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	for _, name := range slices.Sorted(maps.Keys(buckets)) {
		w := bucketWriter{db: db, name: name}
		switch name {
		case alarmBucket:
		case keyBucket:
			position := 0
			err = f.eachRecord(buckets[name], func(r record) error {
				position++
				if keys[string(r.key)].position != position || drop != nil && drop(string(r.key), r.value) {
					return nil
				}
				c.Revision = r.revision
				return w.put(r.id, r.stored)
			})
		default:
			err = f.each(buckets[name], w.put)
		}
		if err := errors.Join(err, w.flush()); err != nil {
			return c, err
		}
	}
	return c, db.View(func(tx *bolt.Tx) error {
		c.Size = tx.Size()
		return nil
	})
}

// A bucketWriter commits in batches, since bbolt keeps a whole transaction in memory.
type bucketWriter struct {
	db      *bolt.DB
	name    bucketName
	pending [][2][]byte
	size    int
}

func (w *bucketWriter) put(key, value []byte) error {
	w.pending = append(w.pending, [2][]byte{key, value})
	w.size += len(key) + len(value)
	if w.size < 8<<20 {
		return nil
	}
	return w.flush()
}

func (w *bucketWriter) flush() error {
	pending := w.pending
	w.pending = nil
	w.size = 0
	return w.db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte(w.name))
		for i := 0; err == nil && i < len(pending); i++ {
			// The keys ascend, so no page needs room for later ones.
			bucket.FillPercent = 1
			err = bucket.Put(pending[i][0], pending[i][1])
		}
		return err
	})
}
