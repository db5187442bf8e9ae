package kubeadm

import (
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/learner"
)

const joinByHand = "run `kubeadm reset` and `kubeadm join --control-plane` there"

// joiner stops the kubelet and ends its static pods, and so leaves every manifest where it is. All four pods then start
// anew, with empty caches.
var joiner = &learner.Joiner{
	Unit: etcd.Unit{
		Program: "the kubelet", Service: op.KubeletService, Pods: staticPodsOf,
		Impact: engine.Impact{
			Takes: 5 * time.Second, Stops: true,
			Pods: "the kubelet stops, and its other pods keep running; Kubernetes moves them if that lasts five minutes",
		},
	},
	Guard: notUnderClusterAPI, SetUp: joinByHand,
	Starting: startingPods, StartTakes: 15 * time.Second, ReadSecret: readSecretOn,
}

func startingPods(h *cluster.Host) string {
	if h.Vitals.API == cluster.NotReady {
		return fmt.Sprintf("the API server on %s is not ready", h.ID)
	} else if len(h.Vitals.Stopped) > 0 {
		return etcd.DescribeStopped(h, h.Vitals.Stopped[0])
	}
	return ""
}

func readSecretOn(h *cluster.Host) op.Argv {
	if h.Pod.APIServer == "" {
		return nil
	}
	return op.ReadSecret(ownKubectl(h))
}

// ownKubectl goes through the host's own API server, if that is known. admin.conf alone leads to the load balancer.
func ownKubectl(h *cluster.Host) op.Kubectl {
	kubectl := op.AdminKubectl()
	if h.Pod.APIServer != "" {
		kubectl.Before = append(kubectl.Before, "--server="+h.Pod.APIServer)
	}
	return kubectl
}

func isUnderClusterAPI(s *engine.State) bool {
	return s.Obs.Management != nil || slices.ContainsFunc(s.InReach(), func(h *cluster.Host) bool { return h.Pod.ClusterAPI })
}

const remediate = "kubectl annotate machine -n NAMESPACE MACHINE " + cluster.RemediateAnnotation + "=''"

func notUnderClusterAPI(s *engine.State, step plan.Step) plan.Decision {
	if isUnderClusterAPI(s) && !step.Join.Recovering {
		return engine.Refuse(plan.RefusedWrongPlay, "Cluster API owns its Machine, and might replace that in mid-run").
			Remedy("have Cluster API replace it: `%s`", remediate)
	}
	return engine.Go()
}

// refineCure offers rejoin where it is the mildest cure, and never under Cluster API.
func refineCure(s *engine.State, f *engine.Found) {
	switch {
	case !isUnderClusterAPI(s):
		etcd.PreferRejoin(s, f)
	case f.Request.Play != plan.Rejoin:
	case f.Code == etcd.DataDamaged || f.Code == etcd.DataDiverged:
		f.Request = plan.Request{Play: plan.RemoveMember, Member: f.MemberID}
		f.Remedy = "Remove the member. Then have Cluster API replace its Machine."
	default:
		f.ByHand("Keep clients away from that host, and have Cluster API replace its Machine: `%s`.", remediate)
	}
}
