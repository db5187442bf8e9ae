package kubeadm

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/view"
)

func managementWasRead(s *engine.State) plan.Decision {
	switch management := s.Obs.Management; {
	case management == nil:
		return engine.Refuse(plan.RefusedManagement, "the inventory names no management cluster for this cluster").
			Remedy("put its management: block back")
	case !management.Read:
		return engine.Refuse(plan.RefusedManagement, "refusing to go on without the management cluster: %s",
			cmp.Or(management.Problem, "it was not read")).Remedy("check the management: block and your login with kubectl").MayClear()
	}
	return engine.Go()
}

// machineOf finds the member's Machine in the management cluster.
func machineOf(s *engine.State, m *view.Member) (cluster.Machine, plan.Decision) {
	if d := managementWasRead(s); !d.Goes() {
		return cluster.Machine{}, d
	}
	machines := s.Obs.Management.Machines
	// Addresses repeat between clusters, so some voter must match a Machine to show that these are this cluster's Machines.
	vouches := func(voter *view.Member) bool {
		return !voter.Learner && slices.ContainsFunc(machines, func(machine cluster.Machine) bool { return etcd.LivesOn(voter, machine) })
	}
	if s.First(vouches) == nil {
		return cluster.Machine{}, engine.Refuse(plan.RefusedMachine,
			"refusing to remove %s: none of the %s belongs to a voter of this cluster",
			m, view.Count(len(machines), "control-plane Machine")).Remedy("check the name and namespace under management:")
	}
	return etcd.MachineOf(s, m, machines)
}

// obstaclesToReplacement lists what is seen to keep Cluster API from adding a member.
func obstaclesToReplacement(s *engine.State) (obstacles []string) {
	management := s.Obs.Management
	if management == nil {
		return nil
	}
	if management.Problem != "" {
		obstacles = append(obstacles, "the management cluster cannot be read: "+management.Problem)
	}
	for _, machine := range management.Machines {
		switch {
		case machine.Deleting:
			obstacles = append(obstacles, fmt.Sprintf("%s is still being deleted", machine.Resource))
		case machine.Remediating && machine.Unwatched != "":
			obstacles = append(obstacles, machine.Unwatched)
		case machine.Remediating && machine.HeldBack != "":
			obstacles = append(obstacles, fmt.Sprintf("Cluster API holds back %s: %s", machine.Resource, machine.HeldBack))
		}
	}
	return obstacles
}

func pauseCommand(s *engine.State, paused string) string {
	management := cmp.Or(s.Obs.Management, &cluster.Management{})
	kubectl := management.Kubectl
	if len(kubectl) == 0 {
		kubectl = []string{"kubectl", "-n", "NAMESPACE"}
	}
	patch := `{"spec":{"paused":` + paused + `}}`
	args := []string{"patch", "cluster", cmp.Or(management.Cluster, "NAME"), "--type=merge", "-p", patch}
	return op.Manage{Kubectl: kubectl, Args: args}.Argv().String()
}

// clusterAPIIsPaused is asked only before the first stop. The management cluster may be this one, and is then out of reach.
func clusterAPIIsPaused(s *engine.State, step plan.Step) plan.Decision {
	management := s.Obs.Management
	if step.Action == rebuild.ActionCheckRoom && management != nil && management.Read && !management.Paused {
		return engine.Refuse(plan.RefusedManagement, "Cluster API may delete a Machine meanwhile, with the only copy of the data").
			Remedy("first pause the Cluster: `%s`", pauseCommand(s, "true"))
	}
	return engine.Go()
}

// requirePause takes the operator's word only if the management cluster was not read.
// It is asked as the plan is made and not again, since a run that is resumed may have stopped the management cluster itself.
func requirePause(r rebuild.Plan) {
	if !isUnderClusterAPI(r.State) {
		return
	}
	switch management := r.Obs.Management; {
	case management != nil && management.Read:
	case r.Request.ClusterAPIPaused:
		r.Note("WARNING: Cluster API is taken to be paused or down, which muster cannot see. " +
			"If it is not, it may delete a Machine with its data.")
	default:
		declared := r.Request
		declared.ClusterAPIPaused = true
		r.Refuse(engine.Refuse(plan.RefusedManagement,
			"refusing to %s: Cluster API is not seen to be paused, and may delete a Machine meanwhile, with the only copy of the data",
			declared.Play).
			Remedy("run `%s` on the management cluster, unless that is down too, and then `%s`", pauseCommand(r.State, "true"), r.Command(declared)))
	}
	r.LeaveToDo("Once `muster audit` finds nothing, let Cluster API go on: %s", pauseCommand(r.State, "false"))
}
