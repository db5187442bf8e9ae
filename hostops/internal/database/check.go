package database

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"time"

	"go.etcd.io/etcd/server/v3/lease/leasepb"
	"google.golang.org/protobuf/proto"
)

// Checked is a database whose every page and every record was found sound.
type Checked struct {
	Summary
	// Size leaves out what the file has beyond its last page.
	Size int64
	// LastRenewal is that of the newest Lease. A control plane renews some every few seconds, so this dates a snapshot.
	LastRenewal time.Time
	// K0sVersion is what a controller last wrote into its ControlNode.
	K0sVersion string
	// Samples has one value for each way in which the present Secrets, and any other encrypted objects, are stored.
	Samples []Sample
}

// Check reads the whole file. Its memory grows only with the number of Secrets and of encrypted objects.
//
// The format has no checksums. So a changed byte within a value passes, and only another member's hash shows it.
func Check(file io.ReaderAt) (c Checked, err error) {
	f, err := openBolt(file)
	if err != nil {
		return c, err
	}
	size := uint64(f.end) * f.pageSize
	if _, err := f.readAt(size-1, 1); err != nil {
		return c, err
	}
	c.Size = int64(size) //nolint:gosec // The file is that long.
	f.used = map[pageID]uint64{}
	buckets, err := f.buckets()
	if err != nil {
		return c, err
	}
	for _, name := range []bucketName{keyBucket, metaBucket, leaseBucket, clusterBucket, membersBucket, removedBucket} {
		if buckets[name].head == nil {
			return c, damaged("it lacks the bucket %s", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(buckets)) {
		if err := c.checkBucket(f, name, buckets[name]); err != nil {
			return c, err
		}
	}
	return c, f.checkFreelist()
}

func (c *Checked) checkBucket(f *boltFile, name bucketName, bucket page) error {
	if name != keyBucket {
		return f.each(bucket, func(key, value []byte) error {
			if !etcdCanRead(name, key, value) {
				return damaged("the entry %.40q of the bucket %s is malformed", key, name)
			}
			return c.add(name, key, value)
		})
	}
	samples := newSampler()
	err := f.eachRecord(bucket, func(r record) error {
		c.note(r, samples)
		return nil
	})
	c.Samples = samples.present()
	return err
}

func (c *Checked) note(r record, samples sampler) {
	c.Revision = max(c.Revision, r.revision)
	c.noteOrigin(r)
	c.noteObject(r)
	samples.note(r)
}

var semanticVersion = regexp.MustCompile(`^\d+\.\d+\.\d+$`)

// etcdCanRead covers the entries that muster has no use for, and on which etcd would panic as it starts.
func etcdCanRead(bucket bucketName, key, value []byte) bool {
	switch name := string(bucket) + "/" + string(key); {
	case bucket == leaseBucket:
		var lease leasepb.Lease
		id := binary.BigEndian.AppendUint64
		return proto.Unmarshal(value, &lease) == nil && bytes.Equal(key, id(nil, uint64(lease.GetID()))) //nolint:gosec // etcd converts it so.
	case name == "meta/confState", name == "cluster/downgrade":
		return json.Valid(value)
	case name == "meta/storageVersion", name == "cluster/clusterVersion":
		return semanticVersion.Match(value)
	}
	return true
}

var k0sVersion = regexp.MustCompile(`"k0sVersion":"(v[\w.+-]{1,40})"`)

func (c *Checked) noteObject(r record) {
	switch {
	case bytes.HasPrefix(r.key, []byte("/registry/leases/")):
		if renewed := timeIn(r.value, objectSpec, leaseRenewed); !renewed.IsZero() {
			c.LastRenewal = renewed
		}
	case bytes.HasPrefix(r.key, []byte("/registry/autopilot.k0sproject.io/controlnodes/")):
		if match := k0sVersion.FindSubmatch(r.value); match != nil {
			c.K0sVersion = string(match[1])
		}
	}
}
