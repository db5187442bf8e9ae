package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

// SplitCluster is a finding's code.
const SplitCluster spec.Code = "split-cluster"

func init() {
	addCheck(engine.Check{
		Code:     SplitCluster,
		Severity: spec.Critical,
		Rank:     30,
		Summary:  "a host runs another etcd cluster",
		Meaning: "The host's etcd CA or member list differs from its peers'. A first controller that is wiped and started " +
			"does this, under its old IDs. It counts for nothing here, and clients that reach it see an empty " +
			"cluster. Where nothing shows which side is the real cluster, the finding names both, and muster only " +
			"starts stopped hosts.",
		Cure: "Take the host out of the load balancer. If it belongs to another cluster, correct the inventory; " +
			"otherwise have it rejoin.",
		Play: spec.Rejoin,
		Find: findSplit,
	})
}

func findSplit(r *engine.Report) {
	if r.Contested {
		reportContest(r)
		return
	}
	for i := range r.Obs.Hosts {
		if h := &r.Obs.Hosts[i]; r.IsForeign(h) {
			r.AboutHost(h, "%s", describeSplit(r.State, h))
		}
	}
}

// reportContest reports every reading, since the facts fit each.
func reportContest(r *engine.Report) {
	f := r.AboutCluster("%s", r.DescribeContest())
	down := r.EtcdDown()
	if len(down) == 0 || !r.StartsMaySettle() {
		f.ByHand("Set no data aside. Take the hosts that do not belong here out of the inventory.")
		return
	}
	f.ByHand("Set no data aside: the newest may be on %s. Start etcd there, so that it can say which cluster it is. "+
		"A controller that runs alone may be empty: keep clients away from it, and have it rejoin afterwards.", view.HostList(down))
	if r.Has(spec.RestoreQuorum) {
		f.Request.Play = spec.RestoreQuorum
	}
}

func describeSplit(s *engine.State, h *cluster.Host) string {
	difference := "another member list"
	switch {
	case !s.SharesCA(h):
		difference = "another etcd CA"
	case !view.Answers(h):
		difference = "other data"
	case s.FollowsOurMembers(h) && len(h.Etcd.Members) == len(s.Members):
		return fmt.Sprintf("%s follows the leader of %s, but its data goes back to another founding, and its clients read wrong answers",
			h.Hostname, view.HostList(s.DataHosts))
	}
	message := fmt.Sprintf("%s has %s than %s", h.Hostname, difference, view.HostList(s.DataHosts))
	if len(h.Etcd.Members) == 1 {
		message += ", and is a cluster of its own"
	}
	return message
}
