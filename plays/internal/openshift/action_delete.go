package openshift

import (
	"cmp"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func init() {
	part.AddRule(etcd.ActionDeleteObject, engine.Rule{
		Judge: judgeDelete,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.Delete{Kubectl: op.OCOn(s.Host(step.Host)), Resource: step.Resource}
		},
		Pending: func(s *engine.State, step plan.Step) string {
			return pendingUnless(s, isGone(s, step.Resource), step.Resource.String()+" is still there")
		},
		Effect: func(_ *engine.State, step plan.Step) string { return step.Resource.String() + " is gone" },
		Within: op.Rollout,
		Impact: engine.Impact{
			Final:   true,
			WayBack: "what is deleted is gone, and a Machine takes its disks along. The operators make new secrets and a new Node",
		},
	}.Behind(inReplaceMember).Behind(mayCallAPI))
}

// judgeDelete skips a resource that a member has started to use since the plan was made.
func judgeDelete(s *engine.State, step plan.Step) plan.Decision {
	what := step.Resource
	name := step.Replacement.Node
	isSecret := what.Kind == cluster.KindSecret
	switch {
	case !platformKnown(s) || what.UID == "" || isSecret && !slices.Contains(secretsOf(name), what.Name):
		return engine.Malformed("refusing to delete %s: it is not the old member's", what)
	case isGone(s, what):
		return engine.Done("it is gone already")
	}
	node, _ := findNode(s, func(n cluster.Node) bool { return n.Name == name })
	node.Name = name
	machine, _ := etcd.FindMachine(platformOf(s).Machines, what)
	occupant := s.First(func(m *view.Member) bool { return m.Started() && livesOnNode(m, node) || etcd.LivesOn(m, machine) })
	ofAnotherNode := cmp.Or(machine.Node, name) != name || what.Kind == cluster.KindNode && what.Name != name
	switch {
	case occupant != nil:
		return engine.Skip("%s now belongs to the live member %s", what, occupant)
	case !isSecret && (node.Ready || ofAnotherNode):
		return engine.Skip("%s is in use again", what)
	}
	return engine.Go()
}

// secretsOf gives whole names, because master-1 is a prefix of master-10.
func secretsOf(node string) []string {
	return []string{"etcd-peer-" + node, "etcd-serving-" + node, "etcd-serving-metrics-" + node}
}
