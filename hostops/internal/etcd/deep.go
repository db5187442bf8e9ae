package etcd

import (
	"context"
	"regexp"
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
