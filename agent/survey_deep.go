package agent

import (
	"cmp"
	"context"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/plays"
)

const (
	// deepInterval is how long a deep audit watches each disk.
	deepInterval = 10 * time.Second
	// hashAttempts allows for a compaction between two members' answers, which comes every five minutes.
	hashAttempts = 3
)

// observeDeeply adds what takes the healthy voters time or work to answer. The disks
// are watched first, since hashing would itself keep them busy.
func (s *survey) observeDeeply(ctx context.Context, obs *cluster.Observation) {
	healthy := plays.MembershipOf(obs).Healthy
	isHealthy := func(i int) bool { return slices.Contains(healthy, obs.Hosts[i].ID) }
	s.each(isHealthy, func(i int, reader hostReader) {
		obs.Hosts[i].Vitals.Deep = new(reader.Watch(ctx, obs.Hosts[i], deepInterval))
	})
	s.askForHashes(ctx, obs, healthy)
}

// askForHashes has the members on those hosts hash their data at one revision.
func (s *survey) askForHashes(ctx context.Context, obs *cluster.Observation, hosts []cluster.HostID) {
	isAsked := func(i int) bool { return slices.Contains(hosts, obs.Hosts[i].ID) }
	revisions := make([]int64, len(obs.Hosts))
	for range hashAttempts {
		s.each(isAsked, func(i int, reader hostReader) {
			fresh, _ := reader.Probe(ctx, op.Needs{EtcdOnly: true})
			revisions[i] = max(fresh.Etcd.Status.Revision, obs.Hosts[i].Etcd.Status.Revision)
		})
		// The highest revision also shows up a member that has lost the latest writes.
		s.each(isAsked, func(i int, reader hostReader) {
			h := &obs.Hosts[i]
			h.Vitals.Deep = cmp.Or(h.Vitals.Deep, &cluster.Deep{})
			h.Vitals.Deep.Hash = reader.Hash(ctx, *h, slices.Max(revisions))
		})
		if hashesAreComparable(obs, hosts) {
			return
		}
	}
}

func hashesAreComparable(obs *cluster.Observation, hosts []cluster.HostID) bool {
	compactedTo := map[int64]bool{}
	for _, h := range obs.Hosts {
		switch deep := h.Vitals.Deep; {
		case !slices.Contains(hosts, h.ID) || deep == nil || deep.Hash.Missing:
		case deep.Hash.Problem != "":
			return false
		default:
			compactedTo[deep.Hash.CompactRevision] = true
		}
	}
	return len(compactedTo) <= 1
}

// askForContents has the database on that host searched for what fills it.
func (s *survey) askForContents(ctx context.Context, obs *cluster.Observation, id cluster.HostID) {
	s.each(func(i int) bool { return obs.Hosts[i].ID == id }, func(i int, reader hostReader) {
		h := &obs.Hosts[i]
		if h.Etcd.Contents = reader.Contents(ctx, *h); h.Etcd.Contents == nil {
			h.Vitals.NotChecked = append(h.Vitals.NotChecked, "which kinds of object fill its database, since `grep -b` or `awk` did not work")
		}
	})
}
