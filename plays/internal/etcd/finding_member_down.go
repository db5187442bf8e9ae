package etcd

import (
	"cmp"
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     plan.MemberDown,
		Severity: plan.Critical,
		Rank:     100,
		Symptom:  true,
		Summary:  "a voter's etcd is stopped or cut off",
		Meaning:  "The host answers and has its data, but its etcd does not run, or cannot reach its peers.",
		Cure:     "Start k0s on that host.",
		Play:     plan.RestoreQuorum,
		Find:     findDown,
	})
}

func findDown(r *engine.Report) {
	for _, f := range reportPresence(r, plan.MemberDown) {
		switch h := r.Host(f.Host); {
		case h.Etcd.Running && h == r.Only():
			f.ByHand("It is starting, or held up by its disk. Read %s there.", logOf(h))
		case h.Etcd.Running && reachesAllPeers(r.State, h):
			f.ByHand("New connections to and from its peers work, so it may be starting or held up by its disk. Read %s there.", logOf(h))
		case view.Answers(h):
			f.ByHand("Mend the network between the peers (port 2380), and look at etcd's log there.")
		case h.Etcd.Running:
			f.ByHand("It is starting, hung or cut off. Read %s there, and check the network between the peers (port 2380).", logOf(h))
		}
	}
	if len(r.Members) == 0 {
		for _, h := range r.EtcdDown() {
			r.AboutHost(h, "%s", describeUnhealthy(r.State, h))
		}
	}
}

func reachesAllPeers(s *engine.State, h *cluster.Host) bool {
	own := s.MemberOn(h)
	return s.First(func(m *view.Member) bool {
		return m.IsHealthy() &&
			(view.PathTo(h, m.PeerURL()).State != cluster.PathOpen || view.PathTo(m.Host, own.PeerURL()).State != cluster.PathOpen)
	}) == nil
}

// describeUnhealthy says what is wrong with a member that has its data and is not healthy.
// It is empty if etcd runs and the cluster has no quorum, since another host may be at fault.
func describeUnhealthy(s *engine.State, h *cluster.Host) string {
	switch {
	case !h.Etcd.Running && h.Etcd.NoLog:
		return fmt.Sprintf("etcd does not run on %s, and its write-ahead log is gone", h.ID)
	case !h.Etcd.Running:
		return DescribeDown("etcd", h)
	case s.Confirmed && !view.Answers(h):
		return fmt.Sprintf("etcd runs on %s but does not answer: %s", h.ID, cmp.Or(h.Etcd.Problem, "no reason is known"))
	case s.Confirmed && !h.Etcd.Linearizable:
		return fmt.Sprintf("etcd runs on %s but is cut off from the majority: %s", h.ID, cmp.Or(h.Etcd.Problem, "no answer"))
	}
	return ""
}
