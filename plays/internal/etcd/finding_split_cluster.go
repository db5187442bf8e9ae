package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     plan.SplitCluster,
		Severity: plan.Critical,
		Rank:     30,
		Summary:  "a host runs another etcd cluster",
		Meaning: "The host's etcd CA or member list differs from its peers'. This happens when the first controller is wiped and " +
			"started again: it creates a new cluster with the old IDs. The host has no vote in the real cluster, and clients " +
			"that reach it see an empty one. If nothing shows which side is the real cluster, the finding names both, and " +
			"muster at most starts stopped hosts. An old member that returns after a recover or a restore is named as the stale " +
			"side.",
		Cure: "Take the host out of the load balancer. If it belongs to another cluster, correct the inventory; " +
			"otherwise have it rejoin.",
		Play: plan.Rejoin,

		ForbidsReboot: engine.OfItsHost,
		Find:          findSplit,
	})
}

func findSplit(r *engine.Report) {
	if rival := r.Rival(); rival != nil && len(r.EtcdDown()) > 0 && !r.Loss().OfMajority() {
		reportRival(r, rival)
		return
	}
	if r.Contested {
		reportContest(r)
		return
	}
	for i := range r.Obs.Hosts {
		if h := &r.Obs.Hosts[i]; r.IsStale(h) {
			reportStale(r, h)
		} else if r.IsForeign(h) {
			r.AboutHost(h, "%s", describeSplit(r.State, h))
		}
	}
}

// reportRival withdraws the cure of the other findings, which is a start.
func reportRival(r *engine.Report, rival *cluster.Host) {
	message := view.NameOf(rival) + " has other data under the same CA and IDs as its peers"
	if r.Contested {
		message = r.DescribeContest()
	}
	f := r.AboutCluster("%s", message)
	f.ComesFirst = true
	f.ByHand("Start nothing yet: %s.", wayPastRival(r.State, rival))
}

func reportStale(r *engine.Report, h *cluster.Host) {
	f := r.AboutHost(h, "%s is on the stale side: it has the cluster %s, which a recover or a restore has replaced by %s on %s",
		view.NameOf(h), view.ClusterIDOf(h), view.ClusterIDOf(r.DataHosts[0]), view.HostList(r.DataHosts))
	if h.Etcd.Linearizable {
		f.Message += "; it has a quorum there, and takes writes that will be lost"
	}
	f.Remedy = "Take the host out of the load balancer at once, and have it rejoin."
	if r.Has(plan.Rejoin) {
		f.Request = plan.Request{Play: plan.Rejoin, Host: h.ID}
	}
}

// reportContest names every side, since each of them could be the real cluster.
func reportContest(r *engine.Report) {
	f := r.AboutCluster("%s", r.DescribeContest())
	down := r.EtcdDown()
	if len(down) == 0 || !r.StartsMaySettle() {
		f.ByHand("Set no data aside. Take the hosts that do not belong here out of the inventory.")
		return
	}
	f.ByHand("Set no data aside: the newest may be on %s. Start etcd there, so that it can say which cluster it is. "+
		"A controller that runs alone may be empty: keep clients away from it, and have it rejoin afterwards.", view.HostList(down))
	if r.Has(plan.RestoreQuorum) {
		f.Request.Play = plan.RestoreQuorum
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
		return fmt.Sprintf("%s follows the leader of %s, but its data comes from another bootstrap of the cluster, "+
			"and its clients read wrong answers",
			h.Hostname, view.HostList(s.DataHosts))
	}
	message := fmt.Sprintf("%s has %s than %s", h.Hostname, difference, view.HostList(s.DataHosts))
	if len(h.Etcd.Members) == 1 {
		message += ", and is a cluster of its own"
	}
	return message
}
