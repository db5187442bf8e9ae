package etcd

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// StreamLimit lets a database of 8 GB pass at 10 Mbit/s.
const StreamLimit = 2 * time.Hour

// A chunk is one message of a snapshot. The last holds the SHA-256 of all the others.
type chunk struct {
	Remaining int64  `json:"remaining_bytes,string"`
	Blob      []byte `json:"blob"`
}

// StreamSnapshot writes a snapshot of the host's member to what open returns for its size, and
// verifies it on the way. It leaves nothing on the host.
func StreamSnapshot(ctx context.Context, session *script.Session, client op.EtcdClient, open func(size int64) (io.Writer, error)) error {
	ctx, cancel := context.WithTimeout(ctx, StreamLimit)
	defer cancel()
	if client.Access == cluster.AccessCurl {
		return session.Pipe(ctx, StreamLimit, withCurlOptions(op.Snapshot{Etcd: client}.Curl(), StreamLimit), func(r io.Reader) error {
			return copyChunks(gatewayChunks(json.NewDecoder(r)), open)
		})
	}
	credentials, failure := session.Read(ctx, credentialsJob(client))
	if failure != nil {
		return failure
	}
	member, err := openForward(ctx, session.Forwarder(), client.Endpoint, credentials)
	if err != nil {
		return err
	}
	defer member.close()
	stream, err := pb.NewMaintenanceClient(member.client.ActiveConnection()).Snapshot(ctx, &pb.SnapshotRequest{})
	if err != nil {
		return err
	}
	return copyChunks(func() (chunk, error) {
		message, err := stream.Recv()
		return chunk{int64(message.GetRemainingBytes()), message.GetBlob()}, err //nolint:gosec // No file has 2^63 bytes.
	}, open)
}

func gatewayChunks(lines *json.Decoder) func() (chunk, error) {
	return func() (chunk, error) {
		var line struct {
			Result chunk      `json:"result"`
			Error  errorReply `json:"error"`
		}
		err := lines.Decode(&line)
		if line.Error.Message != "" {
			err = errors.New(script.Printable(line.Error.Message))
		}
		return line.Result, err
	}
}

func copyChunks(next func() (chunk, error), open func(size int64) (io.Writer, error)) error {
	c, err := next()
	if err != nil {
		return fmt.Errorf("etcd gave no snapshot: %w", err)
	}
	left := c.Remaining + int64(len(c.Blob))
	w, err := open(left + sha256.Size)
	hash := sha256.New()
	for err == nil && left > 0 {
		left -= int64(len(c.Blob))
		if _, err = io.MultiWriter(w, hash).Write(c.Blob); err != nil {
			return err
		}
		if c, err = next(); err != nil {
			return fmt.Errorf("the snapshot was cut short: %w", err)
		}
	}
	if err == nil && !bytes.Equal(c.Blob, hash.Sum(nil)) {
		return errors.New("the snapshot does not match its own hash")
	}
	if err == nil {
		_, err = w.Write(c.Blob)
	}
	return err
}

// StreamFile is [StreamSnapshot] for a member that takes no writes: it copies the database file, and adds the hash that a snapshot ends in.
//
// bbolt rewrites a meta page at each commit, and overwrites no page that the last commit uses.
// So the copy is consistent if the meta pages are the same before and after it.
func StreamFile(ctx context.Context, session *script.Session, dataDir string, open func(size int64) (io.Writer, error)) error {
	file := path.Join(dataDir, "member/snap/db")
	metaPages := func() ([]byte, error) { return openRemote(ctx, session, file).fetch(dbBlock, 0, 2) }
	before, err := metaPages()
	var counted bytes.Buffer
	if err == nil {
		err = session.Stream(ctx, session.Dialer.Timeout, op.Argv{"wc", "-c", file}, &counted)
	}
	if err != nil {
		return err
	}
	var size int64
	if _, err := fmt.Fscan(&counted, &size); err != nil {
		return errors.New("the size of " + script.Printable(file) + " could not be read")
	}
	w, err := open(size + sha256.Size)
	if err != nil {
		return err
	}
	hash := sha256.New()
	err = session.Pipe(ctx, StreamLimit, op.Argv{"cat", file}, func(r io.Reader) error {
		_, err := io.CopyN(io.MultiWriter(w, hash), r, size)
		return err
	})
	if err != nil {
		return err
	}
	if after, err := metaPages(); err != nil || !bytes.Equal(before, after) {
		return cmp.Or(err, errors.New("its database was written to while it was copied, so the cluster may have quorum again"))
	}
	_, err = w.Write(hash.Sum(nil))
	return err
}
