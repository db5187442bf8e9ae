package plays

import (
	"slices"

	"muster/cluster"
)

func (r *roll) distribution() cluster.Distribution {
	if len(r.holders) > 0 {
		return r.holders[0].Distribution
	}
	var found cluster.Distribution
	for _, h := range r.obs.Hosts {
		if h.Distribution != "" && (found == "" || found == cluster.NoDistribution) {
			found = h.Distribution
		}
	}
	return found
}

// foreignPlays are those that a distribution does not have.
var foreignPlays = map[cluster.Distribution][]Play{
	cluster.K0s:       {ReplaceMember, RepairMachineConfig},
	cluster.Kubeadm:   {RepairCR, RestoreQuorum, Rejoin, ReplaceMember, RepairMachineConfig},
	cluster.OpenShift: {RepairCR, RestoreQuorum, Rejoin, RemoveMember, RemoveLearner},
}

func (r *roll) runs(play Play) bool { return !slices.Contains(foreignPlays[r.distribution()], play) }

func (r *roll) refuseWrongPlay(play Play) Decision {
	remedy := "leave this cluster out with --cluster or --select"
	switch play {
	case RestoreQuorum:
		remedy = "the kubelet starts etcd there, so " + restoreByHand[r.distribution()]
	case RemoveMember, RemoveLearner:
		remedy = "the etcd operator would add the member back; use replace-member"
	case ReplaceMember:
		remedy = "use remove-member"
	default:
	}
	return refuse(RefusedWrongPlay, remedy, "%s is no play for %s", play, r.distribution())
}

const startStaticPod = "start the kubelet on each stopped controller, check that etcd's manifest is in /etc/kubernetes/manifests, " +
	"and read `crictl logs` of its container. Remove nothing. If a majority is lost for good, "

var restoreByHand = map[cluster.Distribution]string{
	cluster.Kubeadm:   startStaticPod + "restore a snapshot with etcdutl",
	cluster.OpenShift: startStaticPod + "follow Red Hat's procedure for quorum restoration",
}

type cure struct {
	play Play
	text string
}

const (
	cureReplace    = "If the node is not coming back by itself, replace the member."
	cureOtherSplit = "Take the host out of the load balancer and stop its etcd pod. If it belongs to another cluster, correct the inventory."
	cureOtherName  = "Replace the node with one that has a unique, valid name."
)

// otherCures replace the catalogue's, which are k0s's.
var otherCures = map[cluster.Distribution]map[Code]cure{
	cluster.Kubeadm: {
		NoQuorum:          {text: "By hand: " + restoreByHand[cluster.Kubeadm] + "."},
		MemberDown:        {text: "Look at the kubelet and the etcd pod on that host. If it cannot be mended, remove-member takes it out."},
		SplitCluster:      {text: cureOtherSplit},
		HostnameInvalid:   {text: cureOtherName},
		HostnameDuplicate: {text: cureOtherName},
	},
	cluster.OpenShift: {
		NoQuorum:          {text: "By hand: " + restoreByHand[cluster.OpenShift] + "."},
		MemberDown:        {ReplaceMember, cureReplace},
		MemberGhost:       {ReplaceMember, cureReplace},
		MemberUnstarted:   {ReplaceMember, cureReplace},
		LearnerStuck:      {text: "The etcd operator promotes or removes its learners. Read its log in openshift-etcd-operator."},
		APIUnavailable:    {text: "Look at the kube-apiserver pods, and check that oc and jq work on the masters."},
		SplitCluster:      {text: cureOtherSplit},
		HostnameInvalid:   {text: cureOtherName},
		HostnameDuplicate: {text: cureOtherName},
	},
}

// explain gives the catalogue's entry, with the cure for this distribution.
func (r *roll) explain(code Code) Explanation {
	e, _ := Explain(code)
	if c, ok := otherCures[r.distribution()][code]; ok {
		e.Play, e.Cure = c.play, c.text
	}
	return e
}
