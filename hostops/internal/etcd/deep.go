package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

const (
	fsyncHistogram  = "etcd_disk_wal_fsync_duration_seconds"
	commitHistogram = "etcd_disk_backend_commit_duration_seconds"
	leaderChanges   = "etcd_server_leader_changes_seen_total"
)

var aboutDisk = regexp.MustCompile("^(" + fsyncHistogram + "|" + commitHistogram + "|" + leaderChanges + ")")

// Watch reads a member's metrics twice, since they count from the start of its process.
func Watch(ctx context.Context, session *script.Session, host cluster.Host, interval time.Duration) cluster.Deep {
	client := op.EtcdOn(&host)
	before := readMetrics(ctx, session, client, aboutDisk)
	select {
	case <-ctx.Done():
	case <-time.After(interval):
	}
	return compareReadings(before, readMetrics(ctx, session, client, aboutDisk), interval)
}

func compareReadings(before, after metrics, interval time.Duration) cluster.Deep {
	growth := func(series string) float64 { return after.value(series) - before.value(series) }
	// A counter that has shrunk shows a restart in between.
	if len(before) == 0 || len(after) == 0 || growth(fsyncHistogram+"_count") < 0 {
		return cluster.Deep{}
	}
	// p99 is the highest bound of a bucket that more than a hundredth of the operations exceeded.
	p99 := func(histogram string) (slowest time.Duration) {
		bucket := regexp.MustCompile(histogram + `_bucket\{le="([\d.]+)"\}`)
		for _, match := range bucket.FindAllStringSubmatch(string(after), -1) {
			if bound, _ := time.ParseDuration(match[1] + "s"); growth(match[0]) < 0.99*growth(histogram+"_count") {
				slowest = max(slowest, bound)
			}
		}
		return slowest
	}
	return cluster.Deep{
		Seconds: max(1, int(interval.Seconds())), Fsync: p99(fsyncHistogram), Commit: p99(commitHistogram),
		Elections: int(growth(leaderChanges)),
	}
}

// Hash has a member hash its keys up to a revision that another member has reached.
//
// A linearizable read comes first. After it the member has applied all that was
// committed, so a revision that it still calls future is one that it has lost.
func Hash(ctx context.Context, session *script.Session, client op.EtcdClient, revision int64) cluster.Hash {
	hash := cluster.Hash{Revision: revision}
	var reply struct {
		Sum             uint32 `json:"hash"`
		CompactRevision int64  `json:"compact_revision,string"`
	}
	text, err := read(ctx, session, client, keyRequest)
	request := op.EtcdRequest{Path: "/v3/maintenance/hashkv", Body: fmt.Sprintf(`{"revision":"%d"}`, revision)}
	if err == nil {
		text, err = read(ctx, session, client, request)
	}
	// The gateway of an older etcd has no path for this call.
	if err != nil && strings.Contains(err.Error(), "Not Found") {
		client.Access = cluster.AccessForward
		text, err = read(ctx, session, client, request)
	}
	if err == nil {
		err = json.Unmarshal(text, &reply)
	}
	switch {
	case err == nil:
		hash.Sum = reply.Sum
		hash.CompactRevision = reply.CompactRevision
	case strings.Contains(err.Error(), "future revision"):
		hash.Missing = true
	default:
		hash.Problem = script.Printable(err.Error())
	}
	return hash
}

// read makes one request that changes nothing, and gives it most of the dialer's timeout.
func read(ctx context.Context, session *script.Session, client op.EtcdClient, request op.EtcdRequest) ([]byte, error) {
	limit := 4 * session.Dialer.CommandLimit()
	job := credentialsJob(client)
	if client.Access == cluster.AccessCurl {
		job = script.Job{
			Inputs:     script.Inputs{"limit": strconv.Itoa(int(limit.Seconds()) + 1)},
			Commands:   script.Commands{"run_curl": withCurlOptions(client.Curl(request), limit)},
			Privileged: "ask reply run_curl",
		}
	}
	found, failure := session.Read(ctx, job)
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
