package kubeadm

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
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
	// Addresses repeat between clusters, so a voter must show that these Machines are this one's.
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
