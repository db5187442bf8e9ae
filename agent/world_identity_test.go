package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/hostops"
)

// addIdentity adds what a host says of itself beyond its etcd's answers.
func (h worldHost) addIdentity(host *cluster.Host, _ hostops.Extras) {
	m := h.machine
	host.Instance = cluster.Instance(fmt.Sprint(m.boot, m.name))
	if m.data != nil && host.Etcd.Status.MemberID == 0 {
		host.Etcd.StoredID, host.Etcd.StoredClusterID = m.data.member, m.data.id
	}
	if m.badConfig {
		host.K0s.Config = cluster.ConfigCheck{File: "k0s.yaml", Invalid: true, Problem: "no such storage"}
	}
}

func (h worldHost) Removed(_ context.Context, _ cluster.Host, ids []cluster.MemberID) map[cluster.MemberID]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	removed := map[cluster.MemberID]bool{}
	for _, id := range ids {
		removed[id] = slices.Contains(h.machine.data.removed, id)
	}
	return removed
}

// The clock is synctest's, so a long pause costs nothing, and saves looks.
var worldTiming = timing{lapse: time.Hour, poll: 4 * time.Second, brief: 8 * time.Second, starting: 16 * time.Second, maxAge: time.Minute}

// exitsZero is the command line's rule.
func exitsZero(plan *Plan, result ClusterResult) bool {
	return (result.Outcome == Applied || result.Outcome == Unchanged) && !plan.Refused() && len(result.Gaps) == 0
}
