package kubeadm

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/view"
)

// actionMarkNode does for a Node with a new name what `kubeadm join` would have done, so that no workload lands there.
const actionMarkNode plan.Action = "mark-node"

func init() {
	part.AddRule(actionMarkNode, engine.Rule{
		Judge: etcd.MayCallAPI,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.MarkNode{Kubectl: ownKubectl(s.Host(step.Host)), Node: step.Resource.Name}
		},
		Effect: func(_ *engine.State, step plan.Step) string {
			return step.Resource.String() + " is marked as control plane"
		},
		Impact: engine.Impact{WayBack: "remove the Node's labels and its taint"},
	})
}

// markNewNodes comes after all joins, since a webhook may reject it and must not keep the cluster small.
func markNewNodes(r rebuild.Plan) {
	former := view.KnownMembers(r.Observed.Host(r.First))
	if r.Snapshot != nil {
		former = r.Snapshot.Members
	}
	for _, old := range r.Hosts {
		h := r.Host(old.ID)
		name := view.NextName(h)
		wasThere := slices.ContainsFunc(former, func(m cluster.Member) bool { return m.Name == name })
		if r.MemberOn(h) == nil || r.Observed.Host(h.ID).Pod.Manifest != "" || wasThere {
			continue
		}
		r.Add(plan.Step{
			Action: actionMarkNode, Host: r.First, Resource: cluster.Resource{Kind: cluster.KindNode, Name: name},
			Reason: "label and taint it as the other Nodes of the control plane are",
		})
		r.LeaveToDo("%s is the new Node %s. Delete the Node that it replaces, and put it into the load balancer.", h.ID, name)
	}
}
