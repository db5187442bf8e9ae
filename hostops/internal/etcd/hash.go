package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// slowestHashing is in bytes a second, for a disk that etcd has to read the whole database from.
const slowestHashing = 10 << 20

type hashReply struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	} `json:"header"`
	Sum             uint32 `json:"hash"`
	CompactRevision int64  `json:"compact_revision,string"`
}

// Hash has a member hash its keys up to a revision that another member has reached.
//
// A linearizable read comes first. After it the member has applied all that was
// committed, so a revision that it still calls future is one that it has lost.
//
// An idle member is asked for its present revision without naming it. That may be the revision of the last compaction,
// which etcd would refuse, or answer from a cache that a restarted member lacks.
func Hash(ctx context.Context, session *script.Session, client op.EtcdClient, revision, dbSize int64) cluster.Hash {
	var reply hashReply
	ask := func(request op.EtcdRequest) error {
		more := time.Duration(dbSize/slowestHashing) * time.Second
		text, err := read(ctx, session, client, request, more)
		// The gateway of an older etcd has no path for HashKV.
		if errors.Is(err, errNoPath) {
			client.Access = cluster.AccessForward
			text, err = read(ctx, session, client, request, more)
		}
		if reply = (hashReply{}); err != nil {
			return err
		}
		return json.Unmarshal(text, &reply)
	}
	hashAt := func(revision int64) op.EtcdRequest {
		return op.EtcdRequest{Path: "/v3/maintenance/hashkv", Body: fmt.Sprintf(`{"revision":"%d"}`, revision)}
	}
	err := ask(keyRequest)
	if err == nil && reply.Header.Revision == revision {
		err = ask(hashAt(0))
	}
	if err == nil && reply.Header.Revision != revision {
		err = ask(hashAt(revision))
	}
	switch {
	case err == nil:
		return cluster.Hash{Revision: revision, Sum: reply.Sum, CompactRevision: reply.CompactRevision}
	case errors.Is(err, rpctypes.ErrFutureRev):
		return cluster.Hash{Revision: revision, Missing: true}
	}
	return cluster.Hash{Revision: revision, Problem: script.Printable(err.Error())}
}

// read makes one request that changes nothing. It gives it most of the dialer's timeout, and some more.
func read(ctx context.Context, session *script.Session, client op.EtcdClient, request op.EtcdRequest, more time.Duration) ([]byte, error) {
	limit := 4*session.Dialer.CommandLimit() + more
	job := credentialsJob(client)
	if client.Access == cluster.AccessCurl {
		job = script.Job{
			Inputs:     script.Inputs{"limit": strconv.Itoa(int(limit.Seconds()) + 1)},
			Commands:   script.Commands{"run_curl": withCurlOptions(client.Curl(request), limit)},
			Privileged: "ask reply run_curl",
		}
	}
	found, failure := session.ReadLonger(ctx, more, job)
	switch reply := found["reply"]; {
	case failure != nil:
		return nil, failure
	case client.Access != cluster.AccessCurl:
		return callByForward(ctx, session, client, found, request, limit)
	case reply.Exit != 0:
		return nil, errors.New(curlComplaint(reply))
	default:
		return reply.Stdout, parseError(reply.Stdout)
	}
}
