package kubeadm

import (
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// actionRemediateMachine asks Cluster API to replace a Machine. muster never deletes one there.
const actionRemediateMachine plan.Action = "remediate-machine"

func init() {
	part.AddRule(actionRemediateMachine, engine.Rule{
		Judge:   judgeRemediate,
		Op:      remediateOp,
		Pending: pendingRemediate,
		Effect:  func(_ *engine.State, step plan.Step) string { return step.Resource.String() + " is annotated" },
		Needs:   func(_ plan.Step, needs *op.Needs) { needs.Management = true },
		Impact:  engine.Impact{Final: true, WayBack: "Cluster API deletes the Machine with its disks, and makes a new one"},
	})
}

func judgeRemediate(s *engine.State, step plan.Step) plan.Decision {
	if d := managementWasRead(s); !d.Goes() {
		return d
	}
	if pendingRemediate(s, step) == "" {
		return engine.Done("Cluster API has been asked to replace it already")
	}
	if !s.Confirmed {
		return engine.Refuse(plan.RefusedQuorum, "refusing to have %s replaced: no quorum confirms that it has no member", step.Resource).
			Remedy(engine.RestoreQuorum).MayClear()
	}
	machine, _ := etcd.FindMachine(s.Obs.Management.Machines, step.Resource)
	if m := s.First(func(m *view.Member) bool { return etcd.LivesOn(m, machine) }); m != nil {
		return engine.Skip("%s now has the member %s", step.Resource, m)
	}
	return engine.Go()
}

// remediateOp puts the UID into the patch, so that the server rejects it for another Machine of the same name.
func remediateOp(s *engine.State, step plan.Step) op.Op {
	patch := fmt.Sprintf(`{"metadata":{"uid":%q,"annotations":{%q:""}}}`, step.Resource.UID, cluster.RemediateAnnotation)
	return op.Manage{
		Kubectl: s.Obs.Management.Kubectl,
		Args:    []string{"patch", "machines.cluster.x-k8s.io/" + step.Resource.Name, "--type=merge", "-p", patch},
	}
}

func pendingRemediate(s *engine.State, step plan.Step) string {
	if !managementWasRead(s).Goes() {
		return "the management cluster cannot be read"
	}
	machine, there := etcd.FindMachine(s.Obs.Management.Machines, step.Resource)
	if there && !machine.Remediating && !machine.Deleting {
		return step.Resource.String() + " is not annotated"
	}
	return ""
}
